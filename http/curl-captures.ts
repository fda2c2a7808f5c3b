import { type Capture, RECORD_MARKER } from '../contracts/proof.ts';
import { toLinkIdPattern } from './link-id.ts';
import { quoteShell } from './shell-words.ts';

/** Shell functions that the commands below call. */
export const CAPTURE_FUNCTIONS = {
  unescape: `printf %b "$(sed -E 's/\\\\/\\\\\\\\/g; s/%([0-9A-Fa-f]{2})/\\\\x\\1/g')"`,
  /** Joins the lines `name=value` into a `Cookie` header. The first value of a name wins. */
  join_cookies: `sed 's/^ *//' | awk -F= 'NF && seen[$1]++ == 0 { printf "%s%s", separator, $0; separator = "; " }'`,
};

const splitCookies = (shellWord: string) => `printf '%s\\n' ${shellWord} | tr ';' '\\n' | sed 's/^ *//'`;

/** The command that prints the session's cookies, one a line: those in `cookieVariable`, or else those in the jar. */
const listCookies = (cookieVariable: string | undefined) =>
  cookieVariable ? splitCookies(`"$${cookieVariable}"`) : `awk -F '\\t' 'NF > 6 { print $6 "=" $7 }' "$assay__jar"`;

/** Builds the command that adds the cookies which the last response set to `cookieVariable`. */
export const buildCookieUpdate = (cookieVariable: string) =>
  `${cookieVariable}=$({ printf '%s\\n' "$assay__response" | tr -d '\\r' | sed -nE '/^$/q; s/^[Ss]et-[Cc]ookie: *([^;]*).*/\\1/p'; ${listCookies(cookieVariable)}; } | assay_join_cookies )`;

/** Builds the command that assigns a step's own cookies, `shellWord`, and the session's others to `assay__cookie`. */
export const buildCookieMerge = (shellWord: string, cookieVariable: string | undefined) =>
  `assay__cookie=$({ ${splitCookies(shellWord)}; ${listCookies(cookieVariable)}; } | assay_join_cookies )`;

function buildResponseFilter({ name, from, key }: Capture): string {
  if (from === 'header')
    return `tr -d '\\r' | sed '/^$/q' | grep -iE -- ${quoteShell(`^${key.replace(/[^\w-]/g, '.')}:`)} | sed 's/^[^:]*: *//'`;
  if (from === 'location')
    return `${buildResponseFilter({ name, from: 'header', key: from })} | sed -E 's|/?(#.*)?$||; s|.*[/?=]||'`;
  if (from === 'json') {
    const path = key.split('.').map((part) => (/^\d+$/.test(part) ? Number(part) : part));
    return `tr -d '\\r' | sed '1,/^$/d' | jq -r ${quoteShell(`getpath(${JSON.stringify(path)})`)}`;
  }
  if (from === 'link')
    return `tr -d '\\r' | sed '1,/^$/d' | grep -oE -- ${quoteShell(toLinkIdPattern(key))} | cut -c ${key.length + 1}-`;
  if (from === 'script') {
    const printRest = `'(i = index($0, ENVIRON["key"])) { print substr($0, i + length(ENVIRON["key"])) }'`;
    return `tr -d '\\r' | sed '1,/^$/d' | key=${quoteShell(key)} awk ${printRest} | sed -E 's|\\\\/|/|g; s|[^A-Za-z0-9_+/=:.%~-].*||'`;
  }
  const texts = [`name="${key}"`, `name='${key}'`, `name=${key} `, `?${key}=`, `&${key}=`, `;${key}=`];
  const inField = `s/.* (value|content)=["']?([^"' >]*).*/\\2/p`;
  const inLink = `s/^(a|form) .*[?&;]${key.replace(/\W/g, '.')}=([^&"' >]*).*/\\2/p`;
  const patterns = texts.map((text) => `-e ${quoteShell(text)}`).join(' ');
  return `tr '\\n<' ' \\n' | grep -F ${patterns} | sed -nE -e ${quoteShell(inField)} -e ${quoteShell(inLink)}`;
}

/** Builds the command that assigns `capture`. `cookieVariable` holds the role's cookies; without it, the jar does. */
export function buildCaptureAssignment(capture: Capture, cookieVariable: string | undefined): string {
  const variable = `assay_${capture.name}`;
  if (capture.from === 'cookie') {
    const findCookie = `grep -E -- ${quoteShell(`^${capture.key.replace(/[^\w-]/g, '.')}=`)} | head -n 1`;
    return `${variable}=$(${listCookies(cookieVariable)} | ${findCookie} | sed 's/^[^=]*=//' | assay_unescape )`;
  }
  if (capture.from !== 'created')
    return `${variable}=$(printf '%s\\n' "$assay__response" | ${buildResponseFilter(capture)} | head -n 1)`;
  if (capture.key === 'marker') return `${variable}=$assay_${RECORD_MARKER}`;
  // The response does not hold the identifier, which the user looks up in the application.
  return `printf 'Identifier of the new record %s: ' "$assay_${RECORD_MARKER}"; read -r ${variable} </dev/tty`;
}
