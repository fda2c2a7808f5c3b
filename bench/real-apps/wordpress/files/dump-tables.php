<?php
// Usage: php dump-tables.php SOCKET. Prints every table of the database "wordpress" as JSON, from one transaction.

$database = new mysqli('localhost', 'root', '', 'wordpress', 0, $argv[1]);
$database->set_charset('utf8mb4');
$database->query('START TRANSACTION WITH CONSISTENT SNAPSHOT');
$tables = [];
foreach ($database->query('SHOW TABLES')->fetch_all() as [$name]) {
    $keys = $database->query("SHOW KEYS FROM `$name` WHERE Key_name = 'PRIMARY'")->fetch_all(MYSQLI_ASSOC);
    $rows = $database->query("SELECT * FROM `$name`")->fetch_all(MYSQLI_ASSOC);
    $tables[] = ['name' => $name, 'keyColumns' => array_column($keys, 'Column_name'), 'rows' => $rows];
}
echo json_encode($tables, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE);
