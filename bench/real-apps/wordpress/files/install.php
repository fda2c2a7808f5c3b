<?php
// Usage: php install.php SITE_DIRECTORY ORIGIN ACCOUNTS_JSON. Creates the schema and the first account.

define('WP_INSTALLING', true);
define('WP_SITEURL', $argv[2]);
$_SERVER['HTTP_HOST'] = substr($argv[2], strlen('http://'));
require $argv[1] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

[$administrator] = json_decode($argv[3]);
wp_install('Riverside Journal', $administrator->username, 'admin@example.com', true, '', $administrator->password);
update_option('permalink_structure', '/%postname%/');
