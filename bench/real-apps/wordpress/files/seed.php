<?php
// Usage: php seed.php SITE_DIRECTORY ORIGIN ACCOUNTS_JSON. Adds the existing data to an installed site.

$_SERVER['HTTP_HOST'] = substr($argv[2], strlen('http://'));
require $argv[1] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/admin.php';

function require_success($result)
{
    if (is_wp_error($result) || $result === false) {
        fwrite(STDERR, 'Seeding failed: ' . print_r($result, true));
        exit(1);
    }
    return $result;
}

function create_account(string $username, string $password, string $role): int
{
    $fields = ['user_login' => $username, 'user_pass' => $password, 'user_email' => "$username@example.com"];
    return require_success(wp_insert_user($fields + ['role' => $role]));
}

function create_post(string $title, array $fields): int
{
    $content = "<!-- wp:paragraph --><p>$title: dates, directions and contacts.</p><!-- /wp:paragraph -->";
    $defaults = ['post_title' => $title, 'post_content' => $content, 'post_status' => 'publish', 'post_author' => 1];
    return require_success(wp_insert_post($fields + $defaults, true));
}

wp_set_current_user(1);
[, $editor] = json_decode($argv[3]);
$author_ids = [1, create_account($editor->username, $editor->password, 'editor')];
$author_ids[] = create_account('tomas', wp_generate_password(), 'author');
$category_id = require_success(wp_insert_term('Events', 'category'))['term_id'];

foreach (['Spring market', 'Library opening hours', 'New cycle path', 'Summer concerts'] as $index => $title) {
    $post_id = create_post($title, [
        'post_author' => $author_ids[$index % count($author_ids)],
        'post_category' => [$category_id],
        'post_date' => '2024-05-1' . $index . ' 09:00:00',
        'tags_input' => ['community'],
    ]);
    require_success(wp_insert_comment([
        'comment_post_ID' => $post_id,
        'comment_author' => 'Ada Okafor',
        'comment_author_email' => 'ada@example.com',
        'comment_content' => "Thank you for the article \"$title\".",
        'comment_approved' => $index % 2,
    ]));
}
create_post('Autumn programme', ['post_status' => 'draft', 'post_author' => $author_ids[1]]);
create_post('Cancelled flea market', ['post_status' => 'trash']);
create_post('About', ['post_type' => 'page']);
create_post('Contact', ['post_type' => 'page']);

$upload = wp_upload_bits('programme.txt', null, "Spring market: 10 May\n");
$attachment = ['post_title' => 'Programme', 'post_mime_type' => 'text/plain'];
require_success(wp_insert_attachment($attachment, $upload['file'], 0, true));

require_success(activate_plugin('venues/venues.php'));
foreach (['Town hall', 'Old mill', 'Boat house'] as $index => $name) {
    require_success($wpdb->insert('wp_venues', [
        'name' => $name,
        'capacity' => 80 + 40 * $index,
        'licence_number' => "L-20$index",
        'tagline' => 'By the river',
        'booking_code' => "BK-$index",
        'opening_hours' => '9 to 17',
    ]));
}
flush_rewrite_rules(false);
