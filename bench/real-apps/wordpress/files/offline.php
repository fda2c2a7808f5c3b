<?php
/** Plugin Name: Offline mode */

add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn () => new WP_Error('http_request_not_executed', 'Outgoing HTTP is disabled.'));
add_filter('pre_option_show_avatars', '__return_zero');
// Disables the periodic page that asks an administrator to confirm the site's address after login.
add_filter('admin_email_check_interval', '__return_zero');

// No job is scheduled, and a direct request for wp-cron.php runs none.
add_filter('pre_schedule_event', '__return_false');
add_filter('pre_get_ready_cron_jobs', '__return_empty_array');

foreach (['_maybe_update_core', '_maybe_update_plugins', '_maybe_update_themes'] as $update_check) {
    remove_action('admin_init', $update_check);
}
foreach (['load-plugins.php', 'load-themes.php', 'load-update.php', 'load-update-core.php'] as $hook) {
    remove_action($hook, 'wp_update_plugins');
    remove_action($hook, 'wp_update_themes');
}
