// What the tab knows of its node: the token, and the outline that the token was given.

const tokenKey = "baton.token:" + location.pathname;

export const session = {
  // The answer of /v1/outline, or null until the token has been accepted.
  outline: null,
  // How far the node's clock is ahead of the browser's.
  skew: 0,

  // The token stays in this tab, and ends with it.
  get token() {
    return sessionStorage.getItem(tokenKey);
  },
  set token(token) {
    this.outline = null;
    if (token) sessionStorage.setItem(tokenKey, token);
    else sessionStorage.removeItem(tokenKey);
  },
};

export const now = () => Date.now() + session.skew;
