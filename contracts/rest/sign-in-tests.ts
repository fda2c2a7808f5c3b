import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { SignInResult } from '../engine.ts';
import { AppParams } from './apps.ts';
import { RunStatus } from './pentests.ts';
import { defineRoutes } from './route.ts';

export const SignInTestView = z.object({
  id: Uuid,
  applicationId: Uuid,
  /** `completed` when the app responded and every role signed in. */
  status: RunStatus,
  /** Empty until the sign-ins have been attempted. */
  roles: z.array(SignInResult),
  errorMessage: z.string().nullable(),
  createdAt: Timestamp,
  completedAt: Timestamp.nullable(),
});
export type SignInTestView = z.infer<typeof SignInTestView>;

export const signInTestRoutes = defineRoutes({
  launch: {
    method: 'post',
    path: '/apps/:appId/sign-in-tests',
    summary: "Test an app's credentials without running a pentest",
    scope: 'write',
    params: AppParams,
    status: 202,
    response: SignInTestView,
  },
  get: {
    method: 'get',
    path: '/sign-in-tests/:signInTestId',
    summary: 'Get a sign-in test',
    scope: 'read',
    params: z.object({ signInTestId: Uuid }),
    response: SignInTestView,
  },
});
