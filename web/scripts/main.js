// Where every page starts. The modules that only some pages need are loaded by those.

import "./actions.js";
import { connect } from "./daemon.js";
import { followChanges } from "./live.js";
import { page } from "./page.js";
import "./steps.js";

async function startPageOfAPull() {
  const [{ reopenHalfTyped }, diffPage] = await Promise.all([
    import("./reopening.js"),
    page.name === "diff" ? import("./diff/start.js") : null,
    page.name === "submit" ? import("./answered.js") : null,
    import("./chat.js"),
    import("./findings.js"),
    import("./outbox.js"),
    import("./places.js"),
    import("./progress.js"),
    import("./reactions.js"),
    import("./verdict.js"),
  ]);
  connect();
  await diffPage?.startDiff();
  await reopenHalfTyped();
}

async function startOtherPage() {
  await import(page.name === "outbox" ? "./outbox.js" : "./list.js");
  connect();
}

// The daemon's first notifications come as soon as the page connects, so all listen before that.
followChanges();
await (page.target ? startPageOfAPull() : startOtherPage());
document.body.dataset.ready = "";
