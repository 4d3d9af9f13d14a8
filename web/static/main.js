import { forgetToken, storedToken } from "./api/token.js";
import { byId } from "./ui/dom.js";
import { listenForShortcuts } from "./ui/keyboard.js";
import { currentHash } from "./ui/route.js";
import { feed } from "./views/feed.js";
import { hashList } from "./views/hash-list.js";
import { hashView } from "./views/hash.js";
import { welcome } from "./views/welcome.js";

let leaving = new AbortController();

function showRoute() {
  leaving.abort();
  leaving = new AbortController();
  const key = currentHash();
  byId("hash").replaceChildren(key ? hashView(key, leaving.signal) : welcome());
}

byId("hashes").append(...hashList());
byId("feed").append(...feed());
byId("forget-token").hidden = storedToken() === null;
byId("forget-token").addEventListener("click", forgetToken);
addEventListener("hashchange", () => {
  showRoute();
  byId("hash").focus();
});
showRoute();
listenForShortcuts();
