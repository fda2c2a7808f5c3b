/** Readable as text on white and as a background for white text. */
export const REPORT_COLOURS = {
  critical: '#9f1239',
  high: '#c2410c',
  medium: '#946200',
  low: '#1d5fbf',
  findings: '#9f1239',
  incomplete: '#946200',
  accepted: '#946200',
  neutral: '#33415c',
  clean: '#15753d',
};

const DARK_MODE_COLOURS: typeof REPORT_COLOURS = {
  critical: '#ff8da1',
  high: '#ffa270',
  medium: '#ecc45c',
  low: '#86b7ff',
  findings: '#ff8da1',
  incomplete: '#ecc45c',
  accepted: '#ecc45c',
  neutral: '#c3cde0',
  clean: '#6fd698',
};

const renderToneClasses = (colours: typeof REPORT_COLOURS) =>
  Object.entries(colours)
    .map(([name, colour]) => `.${name} { --tone: ${colour} }`)
    .join('\n');

export const REPORT_STYLESHEET = `
:root { color-scheme: light; --page: #f6f7f9; --card: #fff; --ink: #171b23; --soft: #5b6474; --line: #dfe3ea; --code: #f3f5f8; --mark: #ffe58a; --tone: #5b6474 }
${renderToneClasses(REPORT_COLOURS)}
@media screen and (prefers-color-scheme: dark) {
:root { color-scheme: dark; --page: #0e1116; --card: #171b23; --ink: #e6e9ef; --soft: #99a2b3; --line: #2a303c; --code: #10141a; --mark: #6b5410; --tone: #99a2b3 }
${renderToneClasses(DARK_MODE_COLOURS)}
}
* { box-sizing: border-box; print-color-adjust: exact }
body { max-width: 62rem; margin: auto; padding: 3rem 1.25rem; font: 15px/1.55 system-ui, sans-serif; color: var(--ink); background: var(--page); overflow-wrap: anywhere }
h1 { margin: .2rem 0 1.5rem; font-size: 2.1rem; line-height: 1.15; letter-spacing: -.02em }
h2 { margin: 2.75rem 0 1rem; font-size: 1.35rem; letter-spacing: -.01em }
h3 { margin: .5rem 0 .9rem; font-size: 1.15rem; line-height: 1.3 }
h4, th, .eyebrow { font-size: .74rem; font-weight: 650; letter-spacing: .07em; text-transform: uppercase; color: var(--soft) }
h4 { margin: 1.5rem 0 .4rem }
h2, h3, h4 { break-after: avoid }
p { margin: 0 0 .75rem; white-space: pre-line }
p:last-child { margin-bottom: 0 }
a { color: inherit; text-decoration-color: var(--line); text-underline-offset: .2em }
pre, code { font: .8rem/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace }
pre { margin: 0; padding: .75rem .9rem; border-radius: 8px; background: var(--code); white-space: pre-wrap; tab-size: 2 }
mark { border-radius: 3px; font-weight: 700; color: inherit; background: var(--mark) }
.card { margin: 0 0 1rem; padding: 1.25rem 1.5rem; border: 1px solid var(--line); border-radius: 12px; background: var(--card) }
.verdict { border-color: color-mix(in srgb, var(--tone) 45%, var(--card)); background: color-mix(in srgb, var(--tone) 9%, var(--card)) }
.verdict strong { display: block; margin-bottom: .25rem; font-size: 1.3rem; line-height: 1.3; color: var(--tone) }
.counts { display: grid; grid-template-columns: repeat(4, 1fr); gap: .75rem }
.counts .card { padding: .9rem clamp(.5rem, 2vw, 1.5rem); color: var(--soft) }
.counts b { display: block; font-size: 2rem; line-height: 1.15; color: var(--tone) }
.badge { display: inline-block; margin-right: .4rem; padding: .05rem .6rem; border-radius: 1rem; font-size: .78rem; font-weight: 650; white-space: nowrap; color: var(--tone); background: color-mix(in srgb, var(--tone) 14%, var(--card)) }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.5rem; margin: 0 0 1rem; font-size: .92rem }
dt, footer, .soft { color: var(--soft) }
dd { margin: 0 }
dl:last-child { margin-bottom: 0 }
table { width: 100%; border-collapse: collapse }
th, td { padding: .55rem .9rem .55rem 0; text-align: left; vertical-align: baseline }
td { border-top: 1px solid var(--line) }
th, .tight { white-space: nowrap }
.card:has(> table:only-child) { padding-block: .6rem }
.card > h4:first-child { margin-top: 0 }
table + p, pre + p { margin-top: 1rem }
td.tight { width: 1% }
article.card { border-top: 3px solid var(--tone) }
.exchanges { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, max(15rem, 30%)), 1fr)); gap: .75rem }
figure { display: flex; flex-direction: column; margin: 0; border: 1px solid var(--line); border-radius: 8px; overflow: hidden }
figure:has(mark) { border-color: var(--tone) }
figcaption { padding: .55rem .9rem; font-size: .86rem }
figcaption code { display: block; color: var(--soft) }
figure pre { flex: 1; border-radius: 0 }
.bar { height: .5rem; margin-bottom: 1rem; border-radius: 1rem; background: var(--line); overflow: hidden }
.bar div { height: 100%; background: var(--tone) }
.note { margin-bottom: .4rem }
footer { margin-top: 2.5rem; font-size: .82rem }
@media screen and (max-width: 40rem) {
.card { padding-inline: 1rem }
.counts { gap: .4rem; font-size: .8rem }
dl { column-gap: 1rem }
.stacked thead { position: absolute; clip-path: inset(50%); width: 1px; overflow: hidden }
.stacked tbody tr { display: block; padding: .6rem 0; border-top: 1px solid var(--line) }
.stacked tbody tr:first-child { border-top: 0 }
.stacked td { display: grid; grid-template-columns: 7rem 1fr; justify-items: start; width: auto; padding: .1rem 0; border: 0; white-space: normal }
.stacked td::before { content: attr(data-label); color: var(--soft) }
}
@page { margin: 16mm }
@media print {
html { font-size: 13px }
body { max-width: none; padding: 0; font-size: .95rem; background: none }
figure, tr, dl, .verdict, article { break-inside: avoid }
}
`;
