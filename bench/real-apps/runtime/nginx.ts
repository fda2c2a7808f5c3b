import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ACCESS_LOG_FORMAT } from './access-log.ts';
import type { Host } from './host.ts';

/** Each instance has its own network namespace, so the port never conflicts. */
export const ORIGIN = 'http://127.0.0.1:8080';

export function createProxyLocation(socketPath: string): string {
  return `location / { proxy_pass http://unix:${socketPath}; proxy_set_header Host $http_host; }`;
}

/** Serves `locations`, the body of an nginx `server` block, at `ORIGIN` and on the control socket. */
export async function startNginx(host: Host, locations: string): Promise<void> {
  const { runtime, accessLog, controlSocket } = host.directories;
  const temporaryPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${join(runtime, `nginx-${name}`)};`,
  );
  const configPath = join(runtime, 'nginx.conf');
  await writeFile(
    configPath,
    `daemon off;
    pid ${join(runtime, 'nginx.pid')};
    error_log stderr;
    events {}
    http {
      include /etc/nginx/mime.types;
      ${temporaryPaths.join('\n')}
      log_format json escape=json '${ACCESS_LOG_FORMAT}';
      # $request_body is empty for a body that does not fit the buffer.
      client_body_buffer_size 1m;
      client_max_body_size 16m;
      proxy_buffer_size 64k;
      proxy_buffers 16 64k;
      fastcgi_buffer_size 64k;
      fastcgi_buffers 16 64k;
      server { listen ${new URL(ORIGIN).host}; access_log ${accessLog} json; ${locations} }
      server { listen unix:${controlSocket}; access_log off; ${locations} }
    }`,
  );
  await host.startServer('nginx', ['nginx', '-e', 'stderr', '-c', configPath], controlSocket);
}
