// Light or dark: the system's choice, unless the operator has made one.

const key = "baton.theme";
const themes = ["system", "light", "dark"];

export const theme = () => localStorage.getItem(key) ?? themes[0];

export function nextTheme() {
  localStorage.setItem(key, themes[(themes.indexOf(theme()) + 1) % themes.length]);
  document.documentElement.dataset.theme = theme();
}

document.documentElement.dataset.theme = theme();
