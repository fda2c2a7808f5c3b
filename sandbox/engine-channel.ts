import { Transform } from 'node:stream';
import { z } from 'zod';
import {
  BaselineExchange,
  BrowseResult,
  CheckReport,
  ExchangeResult,
  ProofGuide,
  ReportedFindings,
  TemplateResult,
} from '../contracts/assist.ts';
import { LogLevel } from '../contracts/common.ts';
import {
  DiscoveryResult,
  type EngineApi,
  type HostApi,
  LibraryVersion,
  SignInResult,
  TestResult,
} from '../contracts/engine.ts';
import { Finding, RetestVerdict } from '../contracts/finding.ts';
import { GatewayRequest } from '../contracts/gateway.ts';
import { AccessTokenRequest } from '../contracts/oauth2.ts';
import { Modification, ResourceUpdate } from '../contracts/resources.ts';
import { FixVerdict, SourceAnalysis, SourceLines, SourceMatches } from '../contracts/source.ts';
import { EndpointSpec, EndpointTestPlan } from '../contracts/surface.ts';
import { openRpcChannel } from '../lib/rpc-channel.ts';
import { ECOSYSTEMS } from '../policy/source-files.ts';
import type { Sandbox } from './drivers/driver.ts';

const MAX_MESSAGE_BYTES = 64 * 1024 ** 2;
const HANDSHAKE_TIMEOUT_SECONDS = 120;

const targetId = z.string().nullable();

const HOST_ARGUMENT_SCHEMAS: { [Name in keyof HostApi]: z.ZodType<Parameters<HostApi[Name]>[0]> } = {
  send: GatewayRequest,
  getAccessToken: AccessTokenRequest,
  endpoints: z.array(EndpointSpec),
  finding: z.object({ targetId, finding: Finding }),
  log: z.object({ targetId, level: LogLevel, message: z.string() }),
  updateResource: ResourceUpdate,
  modification: Modification,
  secrets: z.array(z.string()),
  createCallbackUrl: z.undefined(),
  findAdvisories: z.array(LibraryVersion).max(100),
  callbacks: z.array(z.string().max(2000)).max(30),
};

const ENGINE_RESULT_SCHEMAS: { [Name in keyof EngineApi]: z.ZodType<Awaited<ReturnType<EngineApi[Name]>>> } = {
  start: z.unknown().transform(() => {}),
  signIn: z.array(SignInResult),
  discover: DiscoveryResult,
  plan: z.array(EndpointTestPlan),
  test: TestResult,
  testSite: TestResult,
  retest: RetestVerdict,
  cleanUp: z.unknown().transform(() => {}),
  addSource: z.array(z.enum(ECOSYSTEMS)),
  addAdvisories: z.unknown().transform(() => {}),
  analyseSource: SourceAnalysis,
  readSource: SourceLines.nullable(),
  searchSource: SourceMatches,
  checkFix: FixVerdict,
  getProofGuide: ProofGuide,
  sendBaseline: BaselineExchange.nullable(),
  exchange: ExchangeResult,
  browse: BrowseResult,
  buildTemplate: TemplateResult,
  runChecks: CheckReport,
  propose: ReportedFindings,
};

type RpcMethods = Record<string, (argument: unknown) => Promise<unknown>>;

function validateMessage(name: string, schema: z.ZodType, value: unknown): unknown {
  const result = schema.safeParse(value);
  if (!result.success) throw new Error(`The engine sent an invalid "${name}": ${z.prettifyError(result.error)}`);
  return result.data;
}

/** Keeps a sandbox from filling the worker's memory with one endless line. */
function limitLineLength(onOverflow: () => void): Transform {
  let length = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const end = chunk.lastIndexOf('\n');
      length = end < 0 ? length + chunk.length : chunk.length - end;
      if (length <= MAX_MESSAGE_BYTES) return done(null, chunk);
      onOverflow();
      done();
    },
  });
}

/**
 * Connects host and engine over RPC. The engine processes untrusted pages, so every message from it is validated
 * against the contracts.
 */
export function connectEngine(sandbox: Sandbox, host: HostApi, fail: (error: Error) => void) {
  const local: RpcMethods = Object.create(null);
  for (const [name, schema] of Object.entries(HOST_ARGUMENT_SCHEMAS)) {
    local[name] = async (argument) => host[name as keyof HostApi](validateMessage(name, schema, argument) as never);
  }
  // A write to a sandbox that has just ended is reported through the end of its output.
  sandbox.stdin.on('error', () => {});
  const input = sandbox.stdout.pipe(
    limitLineLength(() => fail(new Error('The engine sent a message of more than 64 MiB'))),
  );
  const remote = openRpcChannel<RpcMethods, RpcMethods>(local, input, sandbox.stdin);

  // A call may take hours, so only this first one has a timeout. Any engine answers an optional call to a missing method.
  const handshakeTimer = setTimeout(
    () => fail(new Error(`The engine did not respond within ${HANDSHAKE_TIMEOUT_SECONDS} s of the sandbox's start`)),
    HANDSHAKE_TIMEOUT_SECONDS * 1000,
  );
  const clearHandshakeTimer = () => clearTimeout(handshakeTimer);
  remote.$callOptional('handshake', undefined).then(clearHandshakeTimer, clearHandshakeTimer);

  const engine: RpcMethods = {};
  for (const [name, schema] of Object.entries(ENGINE_RESULT_SCHEMAS)) {
    engine[name] = async (argument) => validateMessage(name, schema, await remote.$call(name, argument));
  }
  return { engine: engine as unknown as EngineApi, close: (reason: Error) => remote.$close(reason) };
}
