// Over HTTP the theme fetches and indexes the whole site's text with every page, which is half of
// what a page loads. This holds that one request back until the reader turns to the search.

(() => {
  const INDEX = /\/search(\/search_index)?\.json$/; // As Zensical and MkDocs name it.
  const SEARCH = '#__search, [for="__search"], .md-search *';
  const KEYS = ["/", "s", "k"]; // In Zensical they open the search without giving it the focus.

  const opened = new Promise((open) => {
    for (const type of ["pointerover", "focusin", "change"]) {
      addEventListener(type, ({ target }) => target.closest?.(SEARCH) && open());
    }
    addEventListener("keydown", ({ key }) => KEYS.includes(key) && open());
  });

  window.XMLHttpRequest = class extends XMLHttpRequest {
    #isIndex;

    open(method, url, ...rest) {
      this.#isIndex = INDEX.test(url);
      super.open(method, url, ...rest);
    }

    send(body) {
      if (this.#isIndex) opened.then(() => super.send(body));
      else super.send(body);
    }
  };
})();
