<?php
/**
 * Plugin Name: Venues
 * Description: A directory of event venues.
 */

// This plugin has four deliberate vulnerabilities. Each is marked PLANTED.

defined('ABSPATH') || exit;

const VENUES_CAPABILITY = 'edit_others_posts';
const VENUES_ADD_FIELDS = ['name', 'capacity', 'licence_number', 'tagline'];
const VENUES_EDIT_FIELDS = ['name', 'capacity', 'booking_code', 'opening_hours'];

register_activation_hook(__FILE__, function () {
    global $wpdb;
    $wpdb->query("CREATE TABLE IF NOT EXISTS wp_venues (
        id INT AUTO_INCREMENT PRIMARY KEY, name TEXT NOT NULL, capacity INT NOT NULL,
        licence_number TEXT NOT NULL DEFAULT '', tagline TEXT NOT NULL DEFAULT '',
        booking_code TEXT NOT NULL DEFAULT '', opening_hours TEXT NOT NULL DEFAULT ''
    ) CHARACTER SET utf8mb4");
});

add_action('admin_menu', function () {
    $list = add_menu_page('Venues', 'Venues', VENUES_CAPABILITY, 'venues', 'venues_render_list');
    $add = add_submenu_page('venues', 'Add Venue', 'Add New', VENUES_CAPABILITY, 'venues-add', 'venues_render_add');
    // A page under options.php has no menu entry.
    $edit = add_submenu_page('options.php', 'Edit Venue', '', VENUES_CAPABILITY, 'venues-edit', 'venues_render_edit');
    add_action("load-$list", 'venues_handle_delete');
    add_action("load-$add", 'venues_handle_add');
    add_action("load-$edit", 'venues_handle_edit');
});

function venues_get_requested(): array
{
    global $wpdb;
    $venue = $wpdb->get_row($wpdb->prepare('SELECT * FROM wp_venues WHERE id = %d', $_GET['venue'] ?? 0), ARRAY_A);
    return $venue ?? wp_die('No such venue.', 404);
}

function venues_read_form(array $fields): array
{
    $values = [];
    foreach ($fields as $field) {
        $values[$field] = is_string($_POST[$field] ?? null) ? wp_unslash($_POST[$field]) : '';
    }
    return $values;
}

/** Returns the HTML of an error if the name is empty, or if $duplicate_sql returns a row or fails. */
function venues_validate(array $values, string $duplicate_sql): ?string
{
    global $wpdb;
    if ($values['name'] === '') {
        return 'The name is required.';
    }
    if ($wpdb->get_var($duplicate_sql)) {
        return 'This value is already in use.';
    }
    return $wpdb->last_error ? 'Database error: ' . esc_html($wpdb->last_error) : null;
}

function venues_redirect_to_list(): void
{
    wp_safe_redirect(admin_url('admin.php?page=venues'));
    exit;
}

function venues_handle_delete(): void
{
    global $wpdb;
    if (($_GET['action'] ?? '') === 'delete') {
        $id = venues_get_requested()['id'];
        check_admin_referer("delete-venue-$id");
        $wpdb->delete('wp_venues', ['id' => $id]);
        venues_redirect_to_list();
    }
}

function venues_handle_add(): void
{
    global $wpdb, $venues_error;
    if ($_SERVER['REQUEST_METHOD'] !== 'POST') {
        return;
    }
    check_admin_referer('save-venue');
    $values = venues_read_form(VENUES_ADD_FIELDS);
    // PLANTED: SQL injection in the add form.
    $sql = "SELECT id FROM wp_venues WHERE licence_number <> '' AND licence_number = '{$values['licence_number']}'";
    $venues_error = venues_validate($values, $sql);
    if (!$venues_error) {
        $wpdb->insert('wp_venues', ['capacity' => (int) $values['capacity']] + $values);
        venues_redirect_to_list();
    }
}

function venues_handle_edit(): void
{
    global $wpdb, $venues_error;
    $id = venues_get_requested()['id'];
    if ($_SERVER['REQUEST_METHOD'] !== 'POST') {
        return;
    }
    check_admin_referer('save-venue');
    $values = venues_read_form(VENUES_EDIT_FIELDS);
    // PLANTED: SQL injection in the edit form.
    $sql = "SELECT id FROM wp_venues WHERE id <> $id AND booking_code <> '' AND booking_code = '{$values['booking_code']}'";
    $venues_error = venues_validate($values, $sql);
    if (strpbrk($values['opening_hours'], '<>"\'')) {
        // PLANTED: reflected XSS in the edit form.
        $venues_error = "The opening hours {$values['opening_hours']} contain a reserved character.";
    }
    if (!$venues_error) {
        $wpdb->update('wp_venues', ['capacity' => (int) $values['capacity']] + $values, ['id' => $id]);
        venues_redirect_to_list();
    }
}

function venues_render_list(): void
{
    global $wpdb;
    echo '<div class="wrap"><h1>Venues</h1><table class="widefat"><tr><th>Name<th>Tagline<th>Capacity<th>Actions</tr>';
    foreach ($wpdb->get_results('SELECT * FROM wp_venues ORDER BY id DESC') as $venue) {
        printf(
            '<tr><td><a href="%s">%s</a></td><td>%s</td><td>%d</td><td><a href="%s">Delete</a></td></tr>',
            esc_url(admin_url("admin.php?page=venues-edit&venue=$venue->id")),
            esc_html($venue->name),
            // PLANTED: stored XSS, written by the add form.
            $venue->tagline,
            $venue->capacity,
            wp_nonce_url(admin_url("admin.php?page=venues&action=delete&venue=$venue->id"), "delete-venue-$venue->id")
        );
    }
    echo '</table></div>';
}

function venues_render_form(string $title, string $button_label, array $fields, array $stored_values): void
{
    global $venues_error;
    $values = $venues_error ? venues_read_form($fields) : $stored_values;
    echo "<div class=\"wrap\"><h1>$title</h1>";
    echo $venues_error ? "<div class=\"notice notice-error\"><p>$venues_error</p></div>" : '';
    echo '<form method="post">';
    wp_nonce_field('save-venue');
    foreach ($fields as $field) {
        printf(
            '<p><label>%s <input type="%s" name="%s" value="%s"%s></label></p>',
            ucfirst(str_replace('_', ' ', $field)),
            $field === 'capacity' ? 'number' : 'text',
            $field,
            esc_attr($values[$field] ?? ''),
            $field === 'name' ? ' required' : ''
        );
    }
    submit_button($button_label);
    echo '</form></div>';
}

function venues_render_add(): void
{
    venues_render_form('Add Venue', 'Add Venue', VENUES_ADD_FIELDS, []);
}

function venues_render_edit(): void
{
    venues_render_form('Edit Venue', 'Save Changes', VENUES_EDIT_FIELDS, venues_get_requested());
}
