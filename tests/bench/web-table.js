// Medians, in the rows that `timing.rs` prints for the other benchmarks.

export function heading(title) {
  const names = [
    "median".padStart(10),
    "quartiles".padStart(20),
    "floor".padStart(10),
    "ratio".padStart(8),
    "target".padStart(9),
  ];
  console.log(`\n${title}\n${"".padEnd(46)}${names.join("")}`);
}

export function median(samples) {
  return quantile(samples, 1 / 2);
}

export function show(name, samples) {
  console.log(columns(name, samples));
}

export function compare(name, samples, floor, target) {
  const ratio = median(samples) / floor;
  const outcome = ratio <= target ? "met" : "MISSED";
  console.log(
    `${columns(name, samples)}${figure(floor, 10)}${figure(ratio, 8)}${figure(target, 9)}  ${outcome}`,
  );
}

function columns(name, samples) {
  const quartiles = [1 / 4, 3 / 4].map((part) => quantile(samples, part).toFixed(2)).join("-");
  return `${name.padEnd(46)}${figure(median(samples), 10)}${quartiles.padStart(20)}`;
}

function quantile(samples, part) {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length * part)];
}

function figure(value, width) {
  return value.toFixed(2).padStart(width);
}
