// Added to each page by `rlreport serve`, and never to the site on disk.
(() => {
  const shown = document.currentScript.dataset.version;
  const notice = document.createElement("pre");
  notice.id = "rlreport-notice";
  notice.setAttribute("role", "alert");
  notice.hidden = true;
  notice.style.cssText = `
    position: fixed; inset: auto 0 0; z-index: 1000; margin: 0; padding: 12px 16px;
    max-height: 50vh; overflow: auto; white-space: pre-wrap; font: 14px/1.4 monospace; color: #fff`;
  document.body.append(notice);

  function say(text, colour) {
    if (notice.textContent !== text) notice.textContent = text;
    notice.hidden = !text;
    notice.style.background = colour;
  }

  async function check() {
    try {
      const state = await (await fetch(`${location.pathname}?rlreport-state`)).json();
      if (state.version !== shown) return location.reload();
      if (state.error) say(`error: ${state.error}`, "#8c1d18");
      else say(state.activity, "#263238");
    } catch {
      say("rlreport serve has stopped, so this page no longer follows your edits.", "#263238");
    }
    setTimeout(check, 100);
  }
  check();
})();
