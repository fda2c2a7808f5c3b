import { trackerRoutes } from '../../contracts/rest/trackers.ts';
import { addTicket, listTickets, syncTicketNow, unlinkTicket } from '../../core/delivery/trackers/tickets.ts';
import {
  createTracker,
  deleteTracker,
  getTracker,
  listTrackers,
  updateTracker,
} from '../../core/delivery/trackers/trackers.ts';
import { getIntegrationGuardOptions } from '../../core/inventory/repositories/access.ts';
import type { Core } from '../../core/platform/core.ts';
import { createTrackerOpener } from '../../integrations/trackers/index.ts';
import { implementRoutes } from '../implement-routes.ts';

const getTrackerClientFactory = (core: Core) => createTrackerOpener(getIntegrationGuardOptions(core));

export const trackerHandlers = implementRoutes('Trackers', trackerRoutes, {
  list: async ({ core, db, workspaceId }) => ({
    trackers: await Promise.all((await listTrackers(db, workspaceId)).map((tracker) => tracker.toView(core, db))),
  }),
  create: ({ core, actor, body }) => createTracker(core, actor, getTrackerClientFactory(core), body),
  get: async ({ core, db, workspaceId, params }) =>
    (await getTracker(db, workspaceId, params.trackerId)).toView(core, db),
  update: async ({ core, db, actor, params, body }) =>
    (await updateTracker(core, actor, getTrackerClientFactory(core), params.trackerId, body)).toView(core, db),
  async remove({ core, actor, params: { trackerId } }) {
    await deleteTracker(core, actor, trackerId);
    return { success: true, trackerId };
  },

  listTickets: async ({ db, workspaceId, params }) => ({ tickets: await listTickets(db, workspaceId, params.issueId) }),
  addTicket: ({ core, actor, params, body }) =>
    addTicket(core, actor, getTrackerClientFactory(core), { ...body, issueRef: params.issueId }),
  syncTicket: ({ core, workspaceId, params }) => syncTicketNow(core, workspaceId, params.ticketId),
  async unlinkTicket({ core, actor, params: { ticketId } }) {
    await unlinkTicket(core, actor, ticketId);
    return { success: true, ticketId };
  },
});
