import { CHECK_CATALOGUE } from './check-catalogue.ts';

export const CHECK_IDS = CHECK_CATALOGUE.map(({ id }) => id).sort();
export const SITE_CHECK_IDS = CHECK_CATALOGUE.filter(({ isSiteWide }) => isSiteWide).map(({ id }) => id);
