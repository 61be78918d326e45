// Where every page starts. The modules that only some pages need are loaded by those.

import "./actions.js";
import "./keys.js";
import { connect } from "./daemon.js";
import { followChanges } from "./live.js";
import { page } from "./page.js";

followChanges();
if (page.target) {
  const [writing] = await Promise.all([
    import("./writing.js"),
    import("./chat.js"),
    import("./progress.js"),
    page.name === "diff" ? import("./diff/start.js") : import("./places.js"),
  ]);
  connect();
  await writing.reopenHalfTyped();
} else {
  await import(page.name === "outbox" ? "./outbox.js" : "./list.js");
  connect();
}
document.body.dataset.ready = "";
