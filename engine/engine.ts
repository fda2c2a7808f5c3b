import type { EngineApi, HostApi } from '../contracts/engine.ts';
import type { SourceApi } from '../contracts/source.ts';
import type { createScanServices } from './scan-services.ts';

/**
 * Implements `EngineApi`. `getHost` is a getter, because the channel to the host is created after the engine. Modules
 * are imported lazily, since a sandbox does one kind of work.
 */
export function createEngine(getHost: () => HostApi) {
  let scanServices: ReturnType<typeof createScanServices> | undefined;
  function getScanServices() {
    if (!scanServices) throw new Error('The engine has not been started');
    return scanServices;
  }

  let sourceApi: Promise<SourceApi> | undefined;
  function getSourceApi() {
    sourceApi ??= import('./source/index.ts').then(({ createSourceAnalyser }) => createSourceAnalyser());
    return sourceApi;
  }

  const api: EngineApi = {
    async start(setup) {
      scanServices = (await import('./scan-services.ts')).createScanServices(getHost(), setup);
    },
    signIn: ({ surface }) => getScanServices().client.signIn(surface),
    discover: async (request) => (await import('./crawler/index.ts')).discoverEndpoints(getScanServices(), request),
    plan(request) {
      getScanServices().client.setKnownEndpoints(request.surface);
      return getScanServices().tester.plan(request);
    },
    test: (request) => getScanServices().tester.test(request),
    testSite: (request) => getScanServices().tester.testSite(request),
    getProofGuide: (request) => getScanServices().tester.getProofGuide(request),
    sendBaseline: (request) => getScanServices().tester.sendBaseline(request),
    exchange: (request) => getScanServices().tester.exchange(request),
    browse: (request) => getScanServices().tester.browse(request),
    buildTemplate: (request) => getScanServices().tester.buildTemplate(request),
    runChecks: (request) => getScanServices().tester.runChecks(request),
    propose: (request) => getScanServices().tester.propose(request),
    retest: (request) => getScanServices().tester.retest(request),
    cleanUp: (request) => getScanServices().tester.cleanUp(request),
    addSource: async (request) => (await getSourceApi()).addSource(request),
    addAdvisories: async (request) => (await getSourceApi()).addAdvisories(request),
    analyseSource: async (request) => (await getSourceApi()).analyseSource(request),
    readSource: async (request) => (await getSourceApi()).readSource(request),
    searchSource: async (request) => (await getSourceApi()).searchSource(request),
    checkFix: async (request) => (await getSourceApi()).checkFix(request),
  };
  return { api, close: async () => scanServices?.browser.close() };
}
