// Every screen of the web client, for the tests that must hold on all of them.

/** The name and the params of each page that any target has. */
export function screensOfAnyTarget(target) {
  const pages = [
    ["pull"],
    ["diff", { layout: "unified", cohorts: 1 }],
    ["diff", { layout: "split" }],
    ["reports"],
    ["plugins"],
    ["chat"],
    ["versions"],
    ["submit"],
  ];
  return pages.map(([name, params]) => [name, { target, ...params }]);
}

/** The same for a pull request, which must have a deep review. */
export function screensOfAPull(target) {
  const onGithub = ["checks", "merge", "publish"].map((name) => [name, { target }]);
  return [...screensOfAnyTarget(target), ...onGithub];
}

/** Opens every fold, so that what is in them is looked at too. */
export function unfoldAll(page) {
  return page.evaluate(() => {
    for (const fold of document.querySelectorAll("details")) fold.open = true;
  });
}
