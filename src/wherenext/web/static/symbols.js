// How chances and states look. No colour of the scale is green or white, which would read as "clean", and each state
// has its own shape, so that none depends on colour.

const PLASMA = [[13, 8, 135], [126, 3, 168], [204, 71, 120], [248, 149, 64], [240, 249, 33]];

export const COLOURS = Array.from({ length: 100 }, (_, step) => {
  const at = (step / 100) * (PLASMA.length - 1), low = Math.floor(at);
  return PLASMA[low].map((part, channel) => Math.round(part + (PLASMA[low + 1][channel] - part) * (at - low)));
});

export const SYMBOLS = {
  skipped: { outline: "M-6-4l2-2 4 4 4-4 2 2-4 4 4 4-2 2-4-4-4 4-2-2 4-4z", fill: "black", edge: "white" },
  backup: { outline: "M0-6L6 0 0 6-6 0z", fill: "cyan", edge: "black" },
  miss: { outline: "M-4.5 0a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0", fill: "white", edge: "black" },
  inconclusive: { outline: "M-5-5H5V5H-5z", fill: "darkgrey", edge: "black" },
  find: { outline: "M0-9L8 6H-8z", fill: "red", edge: "white" },
  pending: { outline: "M-7 0a7 7 0 1 0 14 0 7 7 0 1 0-14 0", fill: "cyan", edge: "black" },
};

export function drawSymbol(pen, state, x, y) {
  const symbol = SYMBOLS[state];
  symbol.path ??= new Path2D(symbol.outline);
  pen.setTransform(1, 0, 0, 1, x, y);
  Object.assign(pen, { fillStyle: symbol.fill, strokeStyle: symbol.edge, lineWidth: 1.3 });
  pen.fill(symbol.path);
  pen.stroke(symbol.path);
}
