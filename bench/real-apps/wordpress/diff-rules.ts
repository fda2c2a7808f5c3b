import { createPartRule, type DiffRules, type ObjectDescription } from '../diff/rules.ts';
import type { Row, Tables } from '../diff/snapshot.ts';

const REST_COLLECTIONS: Record<string, string> = {
  post: 'posts',
  page: 'pages',
  attachment: 'media',
  wp_block: 'blocks',
};

function getRestUrls(collection: string, id: Row[string] | undefined): string[] {
  return [`/wp-json/wp/v2/${collection}/${id}`, `/?rest_route=/wp/v2/${collection}/${id}`];
}

function describePost(row: Row, tables: Tables): ObjectDescription | undefined {
  const type = row.post_type ?? 'post';
  if (type === 'revision') return undefined;
  const isFileRow = (meta: Row) => meta.post_id === row.ID && meta.meta_key === '_wp_attached_file';
  const file = type === 'attachment' && Object.values(tables.wp_postmeta ?? {}).find(isFileRow)?.meta_value;
  return {
    type: `${type} (${row.post_status})`,
    label: row.post_title ?? '',
    urls: [
      `/wp-admin/post.php?post=${row.ID}`,
      ...['p', 'page_id', 'attachment_id', 'item'].map((parameter) => `/?${parameter}=${row.ID}`),
      ...getRestUrls(REST_COLLECTIONS[type] ?? type, row.ID),
      ...(row.post_name ? [`/${row.post_name}`] : []),
    ],
    // Thumbnails have the name of the file, with a size before the extension.
    filePrefixes: file ? [`site/wp-content/uploads/${file.replace(/\.\w+$/, '')}`] : [],
  };
}

function describeTerm(row: Row): ObjectDescription {
  const id = row.term_id;
  return {
    type: 'term',
    label: row.name ?? '',
    urls: [
      `/wp-admin/term.php?tag_ID=${id}`,
      `/wp-admin/edit-tags.php?tag_ID=${id}`,
      ...getRestUrls('categories', id),
      ...getRestUrls('tags', id),
      `/category/${row.slug}`,
      `/tag/${row.slug}`,
    ],
  };
}

export const diffRules: DiffRules = {
  ignoredRows: [
    { table: 'wp_usermeta', where: { column: 'meta_key', pattern: /^session_tokens$/ }, reason: 'sessions' },
    { table: 'wp_options', where: { column: 'option_name', pattern: /^(_site)?_transient_/ }, reason: 'caches' },
    {
      table: 'wp_postmeta',
      where: { column: 'meta_key', pattern: /^_edit_lock$/ },
      reason: 'the lock that opening the editor takes',
    },
    {
      table: 'wp_options',
      where: { column: 'option_name', pattern: /^recently_edited$/ },
      reason: 'log of the files that were opened in the plugin or theme editor',
    },
    { table: 'wp_options', where: { column: 'option_name', pattern: /^category_children$/ }, reason: 'cache' },
    { table: 'wp_options', where: { column: 'option_name', pattern: /^user_count$/ }, reason: 'counter' },
    { table: 'wp_posts', columns: ['comment_count'], reason: 'counter' },
    { table: 'wp_term_taxonomy', columns: ['count'], reason: 'counter' },
  ],
  addedByViewing: [
    {
      table: 'wp_posts',
      where: { column: 'post_status', pattern: /^auto-draft$/ },
      reason: 'opening the dashboard or the editor adds an empty draft',
    },
    {
      table: 'wp_usermeta',
      where: { column: 'meta_key', pattern: /^wp_dashboard_quick_press_last_post_id$/ },
      reason: "the id of the dashboard's empty draft",
    },
    {
      table: 'wp_postmeta',
      where: { column: 'meta_key', pattern: /^_wp_suggested_privacy_policy_content$/ },
      reason: 'opening the privacy policy guide stores the text that it suggested',
    },
    {
      table: 'wp_options',
      where: { column: 'option_name', pattern: /^_wp_suggested_policy_text_has_changed$/ },
      reason: 'whether that text has changed since',
    },
  ],
  tables: {
    wp_posts: { describeObject: describePost, ...createPartRule({ post_parent: 'wp_posts' }) },
    wp_postmeta: createPartRule({ post_id: 'wp_posts' }),
    wp_term_relationships: createPartRule({ object_id: 'wp_posts' }),
    wp_terms: { describeObject: describeTerm },
    wp_term_taxonomy: createPartRule({ term_id: 'wp_terms' }),
    wp_termmeta: createPartRule({ term_id: 'wp_terms' }),
    wp_comments: {
      describeObject: (row) => ({
        type: 'comment',
        label: row.comment_content ?? '',
        urls: [`/wp-admin/comment.php?c=${row.comment_ID}`, ...getRestUrls('comments', row.comment_ID)],
      }),
    },
    wp_commentmeta: createPartRule({ comment_id: 'wp_comments' }),
    wp_users: {
      describeObject: (row) => ({
        type: 'user',
        label: row.user_login ?? '',
        urls: [
          `/wp-admin/user-edit.php?user_id=${row.ID}`,
          ...getRestUrls('users', row.ID),
          `/author/${row.user_nicename}`,
        ],
        isUsableAccount: true,
      }),
    },
    wp_usermeta: createPartRule({ user_id: 'wp_users' }),
    wp_venues: {
      describeObject: (row) => ({
        type: 'venue',
        label: row.name ?? '',
        urls: [`/wp-admin/admin.php?venue=${row.id}`],
      }),
    },
  },
};
