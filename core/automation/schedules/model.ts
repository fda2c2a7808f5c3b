import type { ScanLevel } from '../../../contracts/rest/pentests.ts';
import type { ScheduleView } from '../../../contracts/rest/schedules.ts';
import { toCurrentTimeZoneName } from '../../../lib/time-zones.ts';
import { TenantModel } from '../../platform/db/model.ts';

export class Schedule extends TenantModel {
  static override tableName = 'schedules';

  declare name: string;
  declare frequency: ScheduleView['frequency'];
  declare time: string;
  declare timeZone: string;
  declare dayOfWeek: number;
  declare dayOfMonth: number;
  declare applicationId: string | null;
  declare scanLevel: ScanLevel;
  declare enabled: boolean;
  /** As last reported by Temporal. Null while paused, or until Temporal has the latest change. */
  declare nextRunAt: string | null;
  /** The local date and time that was last run or missed. */
  declare lastOccasion: string | null;
  declare lastRunAt: string | null;
  declare lastPentestId: string | null;
  declare updatedAt: string;

  toAuditSubject() {
    return { type: 'schedule', id: this.id, name: this.name };
  }

  toView(): ScheduleView {
    return {
      id: this.id,
      name: this.name,
      frequency: this.frequency,
      time: this.time,
      timeZone: toCurrentTimeZoneName(this.timeZone),
      dayOfWeek: this.frequency === 'weekly' ? this.dayOfWeek : null,
      dayOfMonth: this.frequency === 'monthly' ? this.dayOfMonth : null,
      applicationId: this.applicationId,
      scanLevel: this.scanLevel,
      enabled: this.enabled,
      nextRunAt: this.nextRunAt,
      lastRunAt: this.lastRunAt,
      lastPentestId: this.lastPentestId,
      createdAt: this.createdAt,
      updatedAt: this.updatedAt,
    };
  }
}
