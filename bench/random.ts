/** Park and Miller's generator, so that a seed repeats a run. */
export function createSeededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}
