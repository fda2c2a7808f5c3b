// One file, so that the grammars are loaded once.
import './routes.ts';
import './flows.ts';
import './precision.ts';
import './configuration.ts';
import './advisories.ts';
import './variants.ts';
import './fixes.ts';
import './locating.ts';
