// What lasts from opening a link to opening the next.

export const visit = {};

export function beginVisit() {
  visit.leaving?.abort();
  Object.assign(visit, {
    leaving: new AbortController(),
    // What once has loaded, and which disclosures are open.
    loaded: new Map(),
    open: new Set(),
    // The causes of problems, in the order in which they were first shown.
    places: [],
    // Whether an answer had a personal field, and whether the operator has asked to see those.
    personal: false,
    revealed: false,
  });
}

// once loads something that a refresh need not load again. A failure is not kept.
export function once(key, load) {
  const { loaded } = visit;
  if (!loaded.has(key)) {
    loaded.set(key, load());
    loaded.get(key).catch(() => loaded.delete(key));
  }
  return loaded.get(key);
}

// refresh loads the page's data again, now.
export const refresh = () => dispatchEvent(new Event("refresh"));

// later is once for what may be slow: the page shows without it, and refreshes when it has come.
// It returns {value}, {error}, or {} until then.
export function later(key, load) {
  const { loaded } = visit;
  if (!loaded.has(key)) {
    const result = {};
    loaded.set(key, result);
    load().then((value) => (result.value = value), (error) => (result.error = error)).then(() => loaded === visit.loaded && refresh());
  }
  return loaded.get(key);
}
