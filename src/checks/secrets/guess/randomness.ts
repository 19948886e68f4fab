/** For each letter, those that often follow it in English and in the names of programs. */
const FOLLOWERS: Record<string, string> = {
  a: "bcdgiklmnprstuvwy",
  b: "aeilorsuy",
  c: "acehiklorstu",
  d: "adeilorsu",
  e: "abcdefgilmnopqrstvwxy",
  f: "aefiloruy",
  g: "aehilnorsu",
  h: "aeiortu",
  i: "abcdefglmnoprstvxz",
  j: "e",
  k: "eis",
  l: "adefilostuy",
  m: "abeimopsu",
  n: "acdefgiklnostuvy",
  o: "abcdfgiklmnoprstuvw",
  p: "aehiloprstu",
  q: "u",
  r: "acdefgiklmnorstuvy",
  s: "acehiklopstuwy",
  t: "acefhiloprstuy",
  u: "abcdefgilmnprst",
  v: "aeio",
  w: "aehinors",
  x: "ceipt",
  y: "npst",
  z: "e",
};

/** About how many bits each part of a name takes to write down. */
const BITS = {
  newPiece: 3,
  firstLetter: 4.5,
  usualPair: 3,
  rarePair: 9,
  digit: 3.3,
  separator: 1,
  symbol: 6,
};

const PIECES = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|./g;
/** As in x-aws-ec2-metadata-token. Abbreviations would otherwise seem random. */
const JOINED_WORDS =
  /^(?:(?:[a-z]{1,14}\d{0,4}|\d{1,8})(?:[-_.:/]{1,2}|$)){2,}$|^(?:(?:[A-Z]{1,14}\d{0,4}|\d{1,4})(?:[-_.]{1,2}|$)){2,}$/;

/** Whether a value takes more bits to write as words and numbers than as characters that were drawn by chance. */
export function looksRandom(value: string): boolean {
  if (!/[a-z]/i.test(value) || new Set(value).size < 8) return false;
  // A rare word, or words with signs between them, would seem random too.
  if (!/\d|[a-z].*[A-Z]|^[a-z]{16,}$/.test(value)) return false;
  if (/^[\da-f-]{16,}$|[\da-f]{24}/i.test(value)) return true;
  if (/[-_.:/]/.test(value) && JOINED_WORDS.test(value)) return false;
  const asWords = (value.match(PIECES) ?? []).reduce((sum, piece) => sum + BITS.newPiece + bitsOf(piece), 0);
  return asWords > value.length * Math.log2(alphabetSizeOf(value));
}

function bitsOf(piece: string): number {
  if (/^\d/.test(piece)) return BITS.newPiece + piece.length * BITS.digit;
  if (!/^[a-z]/i.test(piece)) return /[-_.:/]/.test(piece) ? BITS.separator : BITS.symbol;
  const word = piece.toLowerCase();
  let bits = BITS.firstLetter;
  for (let at = 1; at < word.length; at++)
    bits += FOLLOWERS[word.charAt(at - 1)]?.includes(word.charAt(at)) ? BITS.usualPair : BITS.rarePair;
  return bits;
}

const CLASSES: [RegExp, number][] = [
  [/[a-z]/, 26],
  [/[A-Z]/, 26],
  [/\d/, 10],
  [/[^a-z\d]/i, 6],
];
const alphabetSizeOf = (value: string) =>
  CLASSES.reduce((sum, [pattern, size]) => sum + (pattern.test(value) ? size : 0), 0);
