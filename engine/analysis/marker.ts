import { randomInt } from 'node:crypto';

/** Returns a random lower-case alphanumeric string that no page contains by chance and that passes input filters. */
export const generateMarker = () => `zq${randomInt(36 ** 5, 36 ** 6).toString(36)}`;

/** Returns a random integer with exactly `digitCount` digits. */
export const generateNumber = (digitCount: number) => randomInt(10 ** (digitCount - 1), 10 ** digitCount);

export const hasMarker = (text: string) => /zq[a-z\d]{6}/.test(text);
