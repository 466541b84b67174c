// A terminal's colours on a dark ground, changed where they would be hard to read.

/** @typedef {number[]} Rgb */

/** `style/terminal.css` has the same two. */
const [GROUND, INK] = ["0e1014", "e4e8ee"];
const NAMED =
  "20252d f47067 57c374 dcb146 6ca4f8 c792ea 4cc3d4 c8ced8 8b949e ff9189 7ee29a f5d270 96c2ff dfb6f9 7fe0ee ffffff";
/** What WCAG asks of text, and a little for rounding. */
const MIN_CONTRAST = 4.6;

/** @param {string} hex */
const parse = (hex) => [0, 2, 4].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));

/** @param {TerminalColour | undefined} colour @param {string} usual @returns {Rgb} */
function rgb(colour, usual) {
  if (typeof colour !== "number") return colour ?? parse(usual);
  if (colour < 16) return parse(NAMED.split(" ")[colour] ?? usual);
  if (colour >= 232) return Array(3).fill(8 + (colour - 232) * 10);
  return [36, 6, 1].map((unit) => Math.floor((colour - 16) / unit) % 6).map((level) => level && 55 + level * 40);
}

/** @param {Rgb} from @param {Rgb} to @param {number} share */
const mix = (from, to, share) => from.map((part, at) => Math.round(part + ((to[at] ?? 0) - part) * share));

/** Its relative luminance, with the flare that WCAG adds before it divides. @param {Rgb} colour */
function brightness(colour) {
  const linear = (/** @type {number} */ part) => (part <= 10 ? part / 3294.6 : ((part / 255 + 0.055) / 1.055) ** 2.4);
  const [red = 0, green = 0, blue = 0] = colour.map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
}

/** @param {Rgb} one @param {Rgb} other */
const contrast = (one, other) => Math.max(brightness(one) / brightness(other), brightness(other) / brightness(one));

/** @param {Rgb} ink @param {Rgb} ground */
function readable(ink, ground) {
  const [white, black] = [parse("ffffff"), parse("000000")];
  const limit = contrast(white, ground) > contrast(black, ground) ? white : black;
  let tenths = 0;
  while (tenths < 10 && contrast(mix(ink, limit, tenths / 10), ground) < MIN_CONTRAST) tenths++;
  return mix(ink, limit, tenths / 10);
}

/** The colours of a run's text and of its ground. @param {TerminalRun} run */
export function coloursOf({ text, fg, bg, style = "" }) {
  const [front, back] = [rgb(fg, INK), rgb(bg, GROUND)];
  const [full, ground] = style.includes("r") ? [back, front] : [front, back];
  const ink = style.includes("d") ? mix(full, ground, 0.4) : full;
  // Block elements make pictures, whose colours are meant.
  const isPicture = /^[ \u2580-\u259f]*$/.test(text);
  return {
    ink: `rgb(${isPicture ? ink : readable(ink, ground)})`,
    ground: bg === undefined && !style.includes("r") ? "" : `rgb(${ground})`,
  };
}
