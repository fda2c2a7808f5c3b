import type { AssertionKind } from '../assertion.ts';
import { acceptedTwiceAssertion } from './accepted-twice.ts';
import { addressTakenAssertion } from './address-taken.ts';
import { amountAcceptedAssertion } from './amount-accepted.ts';
import { calledBackAssertion } from './called-back.ts';
import { conditionAssertion } from './condition.ts';
import { cookieFlagAssertion } from './cookie-flag.ts';
import { crossOriginReadAssertion } from './cross-origin-read.ts';
import { crossOriginSocketAssertion } from './cross-origin-socket.ts';
import { crossRoleFunctionAssertion } from './cross-role-function.ts';
import { crossRoleReadAssertion } from './cross-role-read.ts';
import { crossRoleWriteAssertion } from './cross-role-write.ts';
import { delayAssertion } from './delay.ts';
import { evaluatedAssertion } from './evaluated.ts';
import { fetchedAssertion } from './fetched.ts';
import { fieldAcceptedAssertion } from './field-accepted.ts';
import { fileContentAssertion } from './file-content.ts';
import { fileExistsAssertion } from './file-exists.ts';
import { filterEscapeAssertion } from './filter-escape.ts';
import { forgedRequestAssertion } from './forged-request.ts';
import { forgedTokenAssertion } from './forged-token.ts';
import { headerAddedAssertion } from './header-added.ts';
import { jsonpReadAssertion } from './jsonp-read.ts';
import { knownContentAssertion } from './known-content.ts';
import { libraryVersionAssertion } from './library-version.ts';
import { missingHeadersAssertion } from './missing-headers.ts';
import { nameRevealedAssertion } from './name-revealed.ts';
import { needsJudgementAssertion } from './needs-judgement.ts';
import { queryOperatorAssertion } from './query-operator.ts';
import { redirectAssertion } from './redirect.ts';
import { schemaServedAssertion } from './schema-served.ts';
import { scriptRanAssertion } from './script-ran.ts';
import { secretInReplyAssertion } from './secret-in-reply.ts';
import { secretInScriptAssertion } from './secret-in-script.ts';
import { stackTraceAssertion } from './stack-trace.ts';
import { storedSyntaxErrorAssertion } from './stored-syntax-error.ts';
import { syntaxErrorAssertion } from './syntax-error.ts';
import { unguardedAssertion } from './unguarded.ts';
import { weakTransportAssertion } from './weak-transport.ts';

/** All the kinds of assertion that a proof can use. */
export const ASSERTIONS: AssertionKind[] = [
  acceptedTwiceAssertion,
  addressTakenAssertion,
  amountAcceptedAssertion,
  calledBackAssertion,
  conditionAssertion,
  cookieFlagAssertion,
  crossOriginReadAssertion,
  crossOriginSocketAssertion,
  crossRoleFunctionAssertion,
  crossRoleReadAssertion,
  crossRoleWriteAssertion,
  delayAssertion,
  evaluatedAssertion,
  fetchedAssertion,
  fieldAcceptedAssertion,
  fileContentAssertion,
  fileExistsAssertion,
  filterEscapeAssertion,
  forgedRequestAssertion,
  forgedTokenAssertion,
  headerAddedAssertion,
  jsonpReadAssertion,
  knownContentAssertion,
  libraryVersionAssertion,
  missingHeadersAssertion,
  nameRevealedAssertion,
  needsJudgementAssertion,
  queryOperatorAssertion,
  redirectAssertion,
  schemaServedAssertion,
  scriptRanAssertion,
  secretInReplyAssertion,
  secretInScriptAssertion,
  stackTraceAssertion,
  storedSyntaxErrorAssertion,
  syntaxErrorAssertion,
  unguardedAssertion,
  weakTransportAssertion,
];
