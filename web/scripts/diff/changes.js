// Saying that the diff on the page is no longer the newest. It is never replaced unasked.

import { show } from "../messages.js";
import { ownParams } from "../page.js";
import { diff } from "./lines.js";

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
  history.replaceState(null, "", address);
  location.reload();
}
