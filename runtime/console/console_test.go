package console_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/console"
	"github.com/baton/baton/runtime/httpapi"
)

const token = "a-token"

func openShop() *runtime.Node {
	node, err := runtime.Open(context.Background(), shop.App, runtime.Config{Dir: "store", FS: vfs.NewMem(), Calls: shop.Calls()})
	if err != nil {
		log.Fatal(err)
	}
	return node
}

func mount(mux *http.ServeMux, node *runtime.Node) error {
	handler, err := httpapi.New(node, httpapi.Options{Token: token, Console: console.Handler()})
	if err != nil {
		return err
	}
	mux.Handle("/baton/", http.StripPrefix("/baton", handler))
	return nil
}

// get takes headers as names and values in turn.
func get(h http.Handler, url string, headers ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

// The console is served at the API's root. Its page needs no token, and its data does.
func ExampleHandler() {
	node, mux := openShop(), http.NewServeMux()
	defer func() { _ = node.Close() }()
	if err := mount(mux, node); err != nil {
		log.Print(err)
		return
	}
	fmt.Println(get(mux, "http://localhost/baton/").Code, get(mux, "http://localhost/baton/v1/processes").Code)
	// Output: 200 401
}

func mounted(t *testing.T) http.Handler {
	node, mux := openShop(), http.NewServeMux()
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	require.NoError(t, mount(mux, node))
	return mux
}

func TestThePageListsEveryFileThatItsScriptsImport(t *testing.T) {
	h := mounted(t)
	page := get(h, "http://localhost/baton/")
	require.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'none'")
	require.NotContains(t, page.Header().Get("Content-Security-Policy"), "unsafe")
	require.Equal(t, "no-store", page.Header().Get("Cache-Control"))

	links := regexp.MustCompile(`<link rel="\w+" href="(.*?)">`).FindAllStringSubmatch(page.Body.String(), -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		file := get(h, "http://localhost/baton/"+link[1])
		require.Equal(t, http.StatusOK, file.Code, link[1])
		require.NotEmpty(t, file.Header().Get("Content-Type"), link[1])
		require.NotContains(t, strings.ReplaceAll(file.Body.String(), "http://www.w3.org/2000/svg", ""), "://", link[1])
		for _, imported := range regexp.MustCompile(`(?m)^import .* from "(.*)";$`).FindAllStringSubmatch(file.Body.String(), -1) {
			require.Contains(t, page.Body.String(), `"`+path.Join(path.Dir(link[1]), imported[1])+`"`, link[1])
		}
	}
	require.Equal(t, http.StatusNotFound, get(h, "http://localhost/baton/console/another-build/core/main.js").Code)
}

func TestAnotherSiteMayLinkToThePageAndNoMore(t *testing.T) {
	h := mounted(t)
	require.Equal(t, http.StatusOK, get(h, "http://localhost/baton/", "Sec-Fetch-Site", "cross-site").Code)
	require.Equal(t, http.StatusForbidden, get(h, "http://localhost/baton/v1/outline", "Sec-Fetch-Site", "cross-site", "Authorization", "Bearer "+token).Code)
	require.Equal(t, http.StatusForbidden, get(h, "http://unlisted.example/baton/").Code)
}

func TestDotsStandInOnlyForADash(t *testing.T) {
	h := mounted(t)
	for url, want := range map[string]string{
		"entities/counter/-?dots=..":        `entity \"counter/..\" has no events`,
		"entities/counter/x?dots=..":        `"code":"invalid"`,
		"entities/counter/-?dots=x":         `"code":"invalid"`,
		"entities/counter/-?dots=.&dots=..": `"code":"invalid"`,
		"processes?dots=.":                  `"code":"invalid"`,
	} {
		require.Contains(t, get(h, "http://localhost/baton/v1/"+url, "Authorization", "Bearer "+token).Body.String(), want, url)
	}
}
