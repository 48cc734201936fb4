// Keeps the view in the address, so that a link, a reload and the Back button all show what was chosen.

/** @type {Readonly<View>} */
const NO_CHOICE = { session: "", day: "", q: "", show: "", finding: "", agent: "", open: "" };

/** @returns {View} */
function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return { ...NO_CHOICE, ...Object.fromEntries([...given].filter(([name]) => Object.hasOwn(NO_CHOICE, name))) };
}

/** @param {Partial<View>} view */
const addressOf = (view) => `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;

/** Changes the view. A small step, such as a key press, does not get a history entry of its own. @param {Partial<View>} change */
function go(change, isSmallStep = false) {
  const address = addressOf({ ...currentView(), ...change });
  if (address !== (location.hash || "#")) history[isSmallStep ? "replaceState" : "pushState"](null, "", address);
  render();
}

/** Shows the list of calls with these choices and no other filter. @param {Partial<View>} choices */
function goToCalls(choices) {
  go({ ...NO_CHOICE, session: currentView().session, ...choices });
  byId("story").scrollIntoView();
  byId("list").focus({ preventScroll: true });
}
