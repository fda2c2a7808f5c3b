import { randomBytes, scryptSync } from 'node:crypto';
import { constants, DatabaseSync } from 'node:sqlite';

export type ShopUser = { id: number; username: string; name: string; admin: number };
export type Product = { id: number; name: string; category: string; price: number; description: string };
export type Review = { stars: number; body: string };
export type Order = { id: number; userId: number; name: string; address: string; product: string; total: number };

const SEED = `
CREATE TABLE users (id INTEGER PRIMARY KEY, username TEXT, name TEXT, address TEXT, admin INT, salt BLOB, hash BLOB);
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, price INT, description TEXT);
CREATE TABLE reviews (product_id INT, stars INT, body TEXT);
CREATE TABLE purchases (id INTEGER PRIMARY KEY, user_id INT, product_id INT, quantity INT);
CREATE VIEW orders AS
  SELECT p.id, p.user_id AS userId, u.name, u.address, p.quantity || ' × ' || i.name AS product,
    p.quantity * i.price AS total
  FROM purchases p JOIN users u ON u.id = p.user_id JOIN products i ON i.id = p.product_id;
INSERT INTO users (id, username, name, address, admin) VALUES
  (1, 'alice', 'Alice Example', '12 Sample Street, Northtown', 0),
  (2, 'bob', 'Bob Placeholder', '7 Specimen Road, Southport', 0),
  (3, 'admin', 'Shop Manager', '1 Roastery Lane, Midvale', 1);
INSERT INTO products VALUES
  (1, 'Yirgacheffe', 'coffee', 1600, 'Washed Ethiopian lot with jasmine, lemon and black tea.'),
  (2, 'Huila Reserve', 'coffee', 1450, 'Round and sweet, with red apple and caramel.'),
  (3, 'Night Shift', 'coffee', 1300, 'A dark espresso blend that stands up to milk.'),
  (4, 'Ceramic dripper', 'gear', 2400, 'Holds its heat and brews one or two cups.'),
  (5, 'Hand grinder', 'gear', 6900, 'Steel burrs and thirty settings, from espresso to press.'),
  (6, 'Gooseneck kettle', 'gear', 4800, 'A slow, steady pour for an even extraction.');
INSERT INTO reviews VALUES
  (1, 5, 'Bright and floral. Lovely as a pour-over.'), (1, 4, 'Best a week after roasting.'),
  (2, 5, 'Our everyday coffee.'), (5, 4, 'Even grind, and quiet enough for early mornings.');
INSERT INTO purchases VALUES (1041, 1, 1, 2), (1042, 2, 5, 1), (1043, 1, 4, 1), (1044, 2, 3, 3);
`;

const READ_ONLY_ACTIONS = [constants.SQLITE_SELECT, constants.SQLITE_READ, constants.SQLITE_FUNCTION];
const DENIED_FUNCTIONS = ['load_extension', 'randomblob', 'zeroblob'];

// The passwords are random and last for one start, so a low cost is enough.
export const hashShopPassword = (password: string, salt: Uint8Array): Buffer =>
  scryptSync(password, salt, 32, { N: 1024 });

/** An in-memory database that can only be read, so injected SQL cannot attach a file, load code or recurse. */
export function openShopDatabase(accounts: { username: string; password: string }[]): DatabaseSync {
  const db = new DatabaseSync(':memory:', { allowExtension: false });
  db.exec(`PRAGMA temp_store = MEMORY; ${SEED}`);
  for (const { username, password } of accounts) {
    const salt = randomBytes(16);
    const hash = hashShopPassword(password, salt);
    db.prepare('UPDATE users SET salt = ?, hash = ? WHERE username = ?').run(salt, hash, username);
  }
  db.setAuthorizer((action, _table, name) =>
    READ_ONLY_ACTIONS.includes(action) && !DENIED_FUNCTIONS.includes(name ?? '')
      ? constants.SQLITE_OK
      : constants.SQLITE_DENY,
  );
  return db;
}

export const searchProducts = (db: DatabaseSync, query: string) =>
  db.prepare("SELECT * FROM products WHERE instr(lower(name || ' ' || description), lower(?))").all(query) as Product[];

export const findOrder = (db: DatabaseSync, id: string) =>
  db.prepare('SELECT * FROM orders WHERE id = ?').get(id) as Order | undefined;

export const listOrders = (db: DatabaseSync, user: ShopUser) =>
  db.prepare('SELECT * FROM orders WHERE userId = ?').all(user.id) as Order[];

export const canReadOrder = (user: ShopUser, order: Order): boolean => order.userId === user.id || user.admin === 1;
