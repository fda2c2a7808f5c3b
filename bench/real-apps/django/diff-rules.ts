import { createPartRule, type DiffRules, type TableRule } from '../diff/rules.ts';

/** The site's own models that have admin pages. */
export const MODELS = ['category', 'supplier', 'product', 'customer', 'order'];

function createModelRule(appLabel: string, model: string): TableRule {
  return {
    describeObject: (row) => ({
      type: model,
      label: row.username ?? row.name ?? row.reference ?? '',
      urls: [`/admin/${appLabel}/${model}/${row.id}`],
      // Django marks an unusable password with a leading "!".
      isUsableAccount: model === 'user' && row.is_active === '1' && /^[^!]/.test(row.password ?? ''),
    }),
  };
}

export const diffRules: DiffRules = {
  ignoredRows: [
    { table: 'django_session', reason: 'sessions' },
    { table: 'auth_user', columns: ['last_login'], reason: 'last-login time' },
    { table: 'django_admin_log', reason: 'log of admin actions' },
    { table: 'sqlite_sequence', reason: 'auto-increment counters' },
  ],
  addedByViewing: [],
  tables: {
    ...Object.fromEntries(MODELS.map((model) => [`shop_${model}`, createModelRule('shop', model)])),
    shop_orderline: createPartRule({ order_id: 'shop_order' }),
    shop_product_suppliers: createPartRule({ product_id: 'shop_product' }),
    auth_user: createModelRule('auth', 'user'),
    auth_group: createModelRule('auth', 'group'),
    auth_user_groups: createPartRule({ user_id: 'auth_user' }),
    auth_user_user_permissions: createPartRule({ user_id: 'auth_user' }),
    auth_group_permissions: createPartRule({ group_id: 'auth_group' }),
  },
};
