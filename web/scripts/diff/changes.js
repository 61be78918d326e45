// Saying that the diff on the page is no longer the newest. It is never replaced unasked.

import { find, isOnScreen } from "../dom.js";
import { hide, show } from "../messages.js";
import { ownParams } from "../page.js";
import { diff } from "./lines.js";

/** The key under which a page tells the next that the user has asked for the newest diff. */
const WAS_ASKED_FOR = "asked for the newest diff";

/** Repeats the notice at the top of a diff that has changed, for a reader who comes back further down. */
export function tellOfAChangeOutOfSight() {
  const wasAskedFor = sessionStorage.getItem(WAS_ASKED_FOR);
  sessionStorage.removeItem(WAS_ASKED_FOR);
  const notice = find("#changed-since-read");
  if (!notice || wasAskedFor || isOnScreen(notice)) return;
  const goToTheTop = () => {
    hide("changed");
    scrollTo(0, 0);
  };
  show("changed", "This is newer code than you last read.", {
    kind: "warn",
    action: ["Go to the top", goToTheTop],
  });
}

/** @param {DOMStringMap} current What the server has said of the pull request as it is now. */
export function tellOfANewerDiff({ wholeDiff, order }) {
  if (wholeDiff !== diff.whole.diff_id) {
    const news = "The code has changed. You are still reading it as it was.";
    show("push", news, { action: ["Show the new diff", showNewestDiff], key: "g" });
  } else if (order !== diff.order && !ownParams().cohorts) {
    const news = "The files have a new reading order.";
    show("push", news, { action: ["Show it", showNewestDiff], key: "g" });
  }
}

/** Loads the newest diff in this page's place, at the file that is being read. */
function showNewestDiff() {
  const address = new URL(location.href);
  for (const name of ["commit", "from", "to"]) address.searchParams.delete(name);
  address.searchParams.set("news", "keep");
  address.hash = "";
  sessionStorage.setItem(WAS_ASKED_FOR, "yes");
  history.replaceState(null, "", address);
  location.reload();
}
