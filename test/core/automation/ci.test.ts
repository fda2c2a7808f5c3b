import { registerBaselineTests } from './baselines.ts';
import { registerCommitToFixTests } from './commit-to-fix.ts';
import { registerDispatchTests } from './dispatch.ts';
import { startCiFixture } from './fixture.ts';
import { registerGiteaTests } from './gitea.ts';
import { registerHookTests } from './hooks.ts';
import { registerRepositoryTests } from './repositories.ts';
import { registerScheduleTests } from './schedules.ts';

const fixture = {};
beforeAll(async () => void Object.assign(fixture, await startCiFixture()), 120_000);
afterAll(() => fixture.close());

describe('repositories', () => registerRepositoryTests(fixture));
describe('dispatch', () => registerDispatchTests(fixture));
describe('baselines', () => registerBaselineTests(fixture));
describe('hooks', () => registerHookTests(fixture));
describe('a real Gitea', () => registerGiteaTests(fixture));
describe('schedules', () => registerScheduleTests(fixture));
describe('from a commit to a fix', () => registerCommitToFixTests(fixture));
