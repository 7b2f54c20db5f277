// Light or dark: the system's choice, unless the user has made another.
const KEY = "tussock.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
let chosen = stored();

function stored(): string | null {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null;
  }
}

export function isDark(): boolean {
  return chosen === null ? system.matches : chosen === "dark";
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme(): void {
  const dark = !isDark();
  const name = dark ? "dark" : "light";
  chosen = dark === system.matches ? null : name;
  applyTheme();
  try {
    if (chosen === null) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, chosen);
  } catch {
    // Without storage, the choice lasts until the tab closes.
  }
}

/** The present value of a token of `styles/tokens.css`. */
export function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

system.addEventListener("change", applyTheme);
