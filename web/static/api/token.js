// The token lives as long as the tab. Changing it reloads the page, so that
// nothing that was read with one token is shown under another.

const STORAGE_KEY = "hfexpire-token";

export const storedToken = () => sessionStorage.getItem(STORAGE_KEY);

/** @param {string} token */
export function storeToken(token) {
  sessionStorage.setItem(STORAGE_KEY, token);
  location.reload();
}

export function forgetToken() {
  sessionStorage.removeItem(STORAGE_KEY);
  location.reload();
}
