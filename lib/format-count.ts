/** Formats `count` with a regular English `noun`: `1 issue`, `1,200 requests`. */
export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}
