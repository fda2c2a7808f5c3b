import { scheduleRoutes } from '../../contracts/rest/schedules.ts';
import {
  createSchedule,
  deleteSchedule,
  getSchedule,
  listSchedules,
  updateSchedule,
} from '../../core/automation/schedules/schedules.ts';
import { implementRoutes } from '../implement-routes.ts';

export const scheduleHandlers = implementRoutes('Schedules', scheduleRoutes, {
  list: async ({ db, workspaceId }) => ({
    schedules: (await listSchedules(db, workspaceId)).map((row) => row.toView()),
  }),
  create: async ({ core, actor, body }) => (await createSchedule(core, actor, body)).toView(),
  get: async ({ db, workspaceId, params }) => (await getSchedule(db, workspaceId, params.scheduleId)).toView(),
  update: async ({ core, actor, params, body }) =>
    (await updateSchedule(core, actor, params.scheduleId, body)).toView(),
  async remove({ core, actor, params: { scheduleId } }) {
    await deleteSchedule(core, actor, scheduleId);
    return { success: true, scheduleId };
  },
});
