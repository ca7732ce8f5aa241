// Opens the fold that an address names, shows a figure larger, and follows a search result on the
// same page.
(() => {
  "use strict";

  function openFold() {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const fold = target?.closest("details.rl-more");
    if (fold && !fold.open) {
      fold.open = true;
      target.scrollIntoView();
    }
  }

  // The picture fills the window. Where that would gain little, as on a phone, it scrolls a little.
  // It has an entry in the history, so that Back closes it.
  function enlarge(image) {
    const aspect = image.clientWidth / image.clientHeight;
    const fitting = Math.min(innerWidth - 64, (innerHeight - 64) * aspect);
    const src = image.currentSrc || image.src; // A phone has a narrow form of a wide figure.
    const picture = Object.assign(new Image(), { src, alt: image.alt });
    picture.style.width = `${Math.max(fitting, 1.3 * image.clientWidth)}px`;
    picture.style.aspectRatio = aspect;

    const close = Object.assign(document.createElement("button"), { textContent: "Close" });
    const dialog = Object.assign(document.createElement("dialog"), { className: "rl-larger" });
    dialog.append(close, picture);
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (history.state?.enlarged === src) history.back();
    });
    history.pushState({ enlarged: src }, "");
    addEventListener("popstate", () => dialog.close(), { once: true });
    document.body.append(dialog);
    dialog.showModal();
  }

  // On a phone the theme locks the page while the search is open. A tap on a result closes it,
  // and the theme then scrolls back to where the reader was. So the link is followed after that.
  function followOnceUnlocked(link) {
    const unlocking = new MutationObserver(() => {
      unlocking.disconnect();
      location.assign(link.href);
    });
    unlocking.observe(document.body, { attributeFilter: ["data-md-scrolllock"] });
  }

  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const card = event.target.closest("a.rl-card");
    const found = event.target.closest("[data-md-scrolllock] .md-search-result a[href]");
    if (found?.pathname === location.pathname) {
      event.preventDefault();
      followOnceUnlocked(found);
    } else if (card) {
      event.preventDefault();
      enlarge(card.querySelector("img"));
    }
  });
  // From disk a browser ignores `download` and shows the file, which must not replace the page.
  if (location.protocol === "file:") {
    for (const link of document.querySelectorAll("a[download]")) link.target = "_blank";
  }
  addEventListener("hashchange", openFold);
  openFold();
})();
