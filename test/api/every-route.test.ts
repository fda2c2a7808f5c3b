// These tests iterate over the workspace and account routes, so a new route is covered as soon as it is registered.

import { defineBadInputTests } from './all-routes/bad-input.ts';
import { defineIsolationTests } from './all-routes/isolation.ts';
import { useApiFixture } from './support/fixture.ts';

const fixture = useApiFixture();

describe('Isolation', () => defineIsolationTests(fixture));
describe('Bad input', () => defineBadInputTests(fixture));
