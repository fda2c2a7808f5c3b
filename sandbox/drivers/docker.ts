import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Duplex, PassThrough } from 'node:stream';
import type Docker from 'dockerode';
import { getPackageRoot } from '../../lib/paths.ts';
import { type EngineBundle, markBundleUsed } from './bundle.ts';
import { buildEngineCommand, NOBODY_ID, SANDBOX_ENVIRONMENT, SANDBOX_LIMITS, type SandboxDriver } from './driver.ts';

const DEFAULT_BASE_IMAGE = 'node:26-bookworm-slim';
const REPOSITORY = 'assay-sandbox';
const DEADLINE_LABEL = 'assay.deadline';
const START_STEP_TIMEOUT_MS = 60_000;

export interface DockerOptions {
  /** dockerode's connection options; by default it follows `DOCKER_HOST`. */
  connection?: Docker.DockerOptions;
  baseImage?: string;
  /** Timeout for the first response of the Docker daemon, and then of the registry. */
  timeoutMs: number;
}

const getStatusCode = (error: unknown) => (error as { statusCode?: number }).statusCode;

async function hasImage(docker: Docker, name: string): Promise<boolean> {
  try {
    await docker.getImage(name).inspect();
    return true;
  } catch (error) {
    if (getStatusCode(error) === 404) return false;
    throw error;
  }
}

/** The Docker daemon reports a failed pull or build as an event in a stream that itself ends normally. */
async function waitForProgress(docker: Docker, progress: NodeJS.ReadableStream): Promise<void> {
  const events = await new Promise<{ error?: string }[]>((resolve, reject) =>
    docker.modem.followProgress(progress, (error, result) => (error ? reject(error) : resolve(result))),
  );
  const failure = events.find((event) => event.error);
  if (failure) throw new Error(`the sandbox image could not be built: ${failure.error}`);
}

/** Aborts `call` if it has not resolved within `timeoutMs`. A stream that it returns is not limited. */
async function callWithTimeout<T>(
  failureMessage: string,
  timeoutMs: number,
  call: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    return await call(controller.signal);
  } catch (cause) {
    throw new Error(
      `${failureMessage} (${controller.signal.aborted ? 'no response' : (cause as Error).message.trim()})`,
      {
        cause,
      },
    );
  } finally {
    clearTimeout(timer);
  }
}

async function ensureImage(docker: Docker, program: EngineBundle, options: DockerOptions): Promise<string> {
  const base = options.baseImage || DEFAULT_BASE_IMAGE;
  const dockerfile = join(getPackageRoot(), 'sandbox', 'Dockerfile');
  const hash = createHash('sha256')
    .update(await readFile(dockerfile))
    .update(`${base} ${program.id}`);
  const image = `${REPOSITORY}:${hash.digest('hex').slice(0, 24)}`;
  if (await hasImage(docker, image)) return image;

  if (!(await hasImage(docker, base))) {
    const pull = (abortSignal: AbortSignal) => docker.pull(base, { abortSignal });
    await waitForProgress(
      docker,
      await callWithTimeout(`the base image ${base} could not be pulled`, options.timeoutMs, pull),
    );
  }
  const context = await mkdtemp(join(tmpdir(), 'assay-image-'));
  try {
    await cp(dockerfile, join(context, 'Dockerfile'));
    await cp(program.directory, join(context, 'assay'), { recursive: true });
    for (const { name, directory } of program.packages) {
      await cp(directory, join(context, 'assay', 'node_modules', name), { recursive: true });
    }
    const files = { context, src: await readdir(context) };
    await waitForProgress(
      docker,
      await docker.buildImage(files, { t: image, buildargs: { BASE_IMAGE: base }, forcerm: true }),
    );
  } finally {
    await rm(context, { recursive: true, force: true });
  }
  return image;
}

/** Workers on several machines may share a Docker daemon, so each marks its image as in use by tagging it again. */
async function pruneImages(docker: Docker, currentImage: string, since: Date): Promise<void> {
  await docker.getImage(currentImage).tag({ repo: REPOSITORY, tag: currentImage.slice(REPOSITORY.length + 1) });
  const images = await docker.listImages({ filters: { reference: [REPOSITORY] } });
  for (const name of images.flatMap(({ RepoTags }) => RepoTags ?? [])) {
    if (name === currentImage || !new RegExp(`^${REPOSITORY}:[\\da-f]{24}$`).test(name)) continue;
    try {
      const { Metadata } = (await docker.getImage(name).inspect()) as { Metadata?: { LastTagTime?: string } };
      if (new Date(Metadata?.LastTagTime ?? Date.now()) < since) await docker.getImage(name).remove();
    } catch (error) {
      // 404: another worker was first. 409: a container still uses it.
      if (getStatusCode(error) !== 404 && getStatusCode(error) !== 409) throw error;
    }
  }
}

async function removeContainer(container: Docker.Container): Promise<void> {
  try {
    await container.remove({ force: true });
  } catch (error) {
    // 409: the daemon is already removing it.
    if (getStatusCode(error) === 409) await container.wait({ condition: 'removed' }).catch(() => {});
    else if (getStatusCode(error) !== 404) throw error;
  }
}

/**
 * Not `container.attach`, which also sends its options as a JSON body. The daemon does not read that body, so it can
 * become the first bytes of the container's stdin.
 */
function attachToContainer({ id, modem }: Docker.Container, abortSignal: AbortSignal): Promise<Duplex> {
  const request = {
    method: 'POST',
    path: `/containers/${id}/attach?`,
    options: { stream: true, stdin: true, stdout: true, stderr: true },
    file: Buffer.alloc(0),
    hijack: true,
    isStream: true,
    statusCodes: { 404: 'no such container', 500: 'server error' },
    abortSignal,
  };
  return new Promise((resolve, reject) =>
    modem.dial(request, (error: Error | null, socket: Duplex) => (error ? reject(error) : resolve(socket))),
  );
}

const runStartStep = <T>(action: string, call: (signal: AbortSignal) => Promise<T>) =>
  callWithTimeout(`Docker did not ${action} the sandbox`, START_STEP_TIMEOUT_MS, call);

function buildContainerOptions(
  image: string,
  labels: Record<string, string>,
  deadline: Date,
): Docker.ContainerCreateOptions {
  return {
    Image: image,
    Entrypoint: buildEngineCommand(deadline),
    Env: Object.entries(SANDBOX_ENVIRONMENT).map((pair) => pair.join('=')),
    Labels: { ...labels, [DEADLINE_LABEL]: deadline.toISOString() },
    User: `${NOBODY_ID}:${NOBODY_ID}`,
    WorkingDir: '/tmp',
    // When the worker dies its connection closes, the engine reads end-of-input and the container removes itself.
    AttachStdin: true,
    OpenStdin: true,
    StdinOnce: true,
    HostConfig: {
      AutoRemove: true,
      Init: true,
      NetworkMode: 'none',
      ReadonlyRootfs: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      Memory: SANDBOX_LIMITS.memoryBytes,
      MemorySwap: SANDBOX_LIMITS.memoryBytes,
      PidsLimit: SANDBOX_LIMITS.processes,
      Ulimits: [{ Name: 'core', Soft: 0, Hard: 0 }],
      Tmpfs: { '/tmp': `size=${SANDBOX_LIMITS.tmpBytes},uid=${NOBODY_ID},gid=${NOBODY_ID}` },
      // Standard output carries session tokens, which must not reach the daemon's log files.
      LogConfig: { Type: 'none', Config: {} },
    },
  };
}

/** Throws, with the cause, when no Docker daemon responds or the image cannot be pulled or built. */
export async function createDockerDriver(program: EngineBundle, options: DockerOptions): Promise<SandboxDriver> {
  // Loading dockerode takes longer than starting a bubblewrap sandbox, so check for a daemon socket before importing
  // it.
  const sockets = ['/var/run/docker.sock', join(homedir(), '.docker/run/docker.sock')];
  if (!options.connection && !process.env.DOCKER_HOST && !sockets.some(existsSync)) {
    throw new Error('no Docker engine was found');
  }
  const docker = new (await import('dockerode')).default(options.connection);
  await callWithTimeout('no Docker engine responds', options.timeoutMs, (abortSignal) =>
    docker.listContainers({ limit: 1, abortSignal }),
  );
  await ensureImage(docker, program, options);
  let previouslyIdle = new Set<string>();

  return {
    name: 'docker',
    async start({ labels, deadline }) {
      // Checked again, because an operator may prune images while the worker runs.
      const image = await ensureImage(docker, program, options);
      const container = await runStartStep('create', (abortSignal) =>
        docker.createContainer({ ...buildContainerOptions(image, labels, deadline), abortSignal }),
      );
      const stdout = new PassThrough();
      const stderr = new PassThrough();
      let stream: Duplex | undefined;
      async function destroy() {
        stream?.destroy();
        await removeContainer(container);
      }
      try {
        const attached = await runStartStep('attach to', (abortSignal) => attachToContainer(container, abortSignal));
        stream = attached;
        docker.modem.demuxStream(attached, stdout, stderr);
        for (const event of ['end', 'close', 'error']) attached.on(event, () => [stdout.end(), stderr.end()]);
        await runStartStep('start', (abortSignal) => container.start({ abortSignal }));
        return { stdin: attached, stdout, stderr, destroy };
      } catch (error) {
        await destroy();
        throw error;
      }
    },
    async reap() {
      const containers = await docker.listContainers({ all: true, filters: { label: [DEADLINE_LABEL] } });
      // If the worker crashed between creating and starting a container, it never runs and so is never auto-removed.
      const idle = new Set(containers.filter(({ State }) => State !== 'running').map(({ Id }) => Id));
      const abandoned = idle.intersection(previouslyIdle);
      previouslyIdle = idle;
      const overdue = containers.filter(
        ({ Id, Labels }) => abandoned.has(Id) || Date.parse(Labels[DEADLINE_LABEL] ?? '') < Date.now(),
      );
      await Promise.all(overdue.map(({ Id }) => removeContainer(docker.getContainer(Id))));
      return overdue.length;
    },
    async prune(since) {
      markBundleUsed(program);
      await pruneImages(docker, await ensureImage(docker, program, options), since);
    },
  };
}
