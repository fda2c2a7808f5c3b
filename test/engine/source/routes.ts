import * as fc from 'fast-check';
import { findAffectedEndpoints } from '../../../core/issues/source-mapping/affected.ts';
import { normalizeRouteTemplate } from '../../../engine/source/routes/paths.ts';
import { analyseFiles, listRoutes } from './analyse.ts';

const FRAMEWORKS = {
  Express: [
    {
      'src/app.ts': `import express from 'express'; import api from './api/index.js'; const V = 'v1';
        const app = express(); app.use(express.urlencoded()); app.use(\`/api/\${V}\`, api); require('./more')(app);`,
      'src/api/index.ts': `import { Router } from 'express'; import * as users from '@/users'; import wrap from 'express-async-handler';
        const inner = Router(); inner.route('/:id(\\\\d+)').get(users.show).put(wrap(users.save));
        export default Router().use('/users', inner);`,
      'src/users.ts': `export function show({ params }, res) { res.json(params.id) }
        export const save = async (req, res) => { const { name } = req.body; res.json(name) };`,
      'src/more.js': `module.exports = (app) => { for (const one of ['a', 'b']) app.get('/' + one, (req, res) => res.end()) };`,
      'src/browser.js': `import axios from 'axios'; axios.get('/not-a-route', {});`,
      'tsconfig.json': '{ // aliases\n "compilerOptions": { "paths": { "@/*": ["src/*"] } } }',
    },
    ['GET /a', 'GET /api/v1/users/{id} path:id', 'GET /b', 'PUT /api/v1/users/{id} form:name'],
  ],
  Fastify: [
    {
      'app.js': `const app = require('fastify')(); app.register(require('./books'), { prefix: '/books' });
        app.register(require('@fastify/autoload'), { dir: require('path').join(__dirname, 'routes') });`,
      'books.js': `module.exports = async (f) => { f.get('/', { schema: {} }, async (request) => request.query.q);
        f.route({ method: ['POST'], url: '/:id', handler: (request) => request.body.title }) };`,
      'routes/shop/_id/index.js': `export default async function (f) { f.delete('/', async () => 1) }`,
    },
    ['DELETE /shop/{id}', 'GET /books query:q', 'POST /books/{id} json:title'],
  ],
  NestJS: [
    {
      'main.ts': `async function bootstrap() { const app = await NestFactory.create(A); app.setGlobalPrefix('api') } bootstrap();`,
      'cats.ts': `import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common'; class Cat { name: string }
        @Controller('cats') export class Cats { @Get(':id') one(@Param('id') id: string, @Query() q) { return q.full }
        @Post() add(@Body() cat: Cat) {} }`,
    },
    ['GET /api/cats/{id} path:id query:full', 'POST /api/cats json:name'],
  ],
  'Next.js': [
    {
      'package.json': '{"dependencies": {"next": "15"}}',
      'src/app/(shop)/api/[id]/route.ts': `export async function POST(request) { const { note } = await request.json() }
        export const GET = (request) => new URL(request.url).searchParams.get('q');`,
      'src/app/about/page.tsx': 'export default function Page() { return <p>Hi</p> }',
      'pages/api/old/[slug].js': `export default (req, res) => { if (req.method === 'DELETE') res.end(req.query.slug) }`,
    },
    [
      'DELETE /api/old/{slug} path:slug',
      'GET /about',
      'GET /api/old/{slug} path:slug',
      'GET /api/{id} query:q',
      'POST /api/{id} json:note',
    ],
  ],
  Flask: [
    {
      'shop/__init__.py': `from flask import Flask\ndef create_app():\n  app = Flask(__name__)\n  from .cart import bp\n  app.register_blueprint(bp, url_prefix="/cart")\n  return app\n`,
      'shop/cart.py': `from flask import Blueprint, request, views\nbp = Blueprint("c", __name__, url_prefix="/replaced")\n@bp.route("/<name>", methods=["PUT"])\ndef put(name):\n  return request.form["n"]\nclass All(views.MethodView):\n  def get(self):\n    return request.args.get("page")\nbp.add_url_rule("/", view_func=All.as_view("all"))\n`,
    },
    ['GET /cart/ query:page', 'PUT /cart/{name} path:name form:n'],
  ],
  FastAPI: [
    {
      'main.py': `from typing import Annotated\nfrom fastapi import *\nimport fastapi, pydantic\nfrom fastapi import Header\nclass Item(pydantic.BaseModel):\n  title: str\nr = fastapi.APIRouter(prefix="/items")\n@r.post("/{id}")\ndef add(id: int, item: Item, x_key: Annotated[str, Header()], dry: bool = False): pass\napp = fastapi.FastAPI()\napp.include_router(r, prefix="/v1")\n`,
    },
    ['POST /v1/items/{id} path:id json:title header:x-key query:dry'],
  ],
  Django: [
    {
      'site/urls.py': `from django.urls import include, path\nurlpatterns = [path("blog/", include("blog.urls"))]\n`,
      'blog/urls.py': `from django.urls import include, path, re_path\nfrom rest_framework import routers, viewsets\nfrom . import views\nclass Tags(viewsets.ReadOnlyModelViewSet): pass\nrouter = routers.DefaultRouter()\nrouter.register("tags", Tags)\nurlpatterns = [re_path(r"^(?P<slug>[-\\w]+)/$", views.post)]\nurlpatterns += router.urls\n`,
      'blog/views.py': `def post(request, slug):\n  if request.method == "POST":\n    return request.POST["text"]\n`,
    },
    [
      'GET /blog/tags/',
      'GET /blog/tags/{pk}/',
      'GET /blog/{slug}/ path:slug form:text',
      'POST /blog/{slug}/ path:slug form:text',
    ],
  ],
  Spring: [
    {
      'a/Paths.java': 'class Paths { static final String API = "/api"; }',
      'a/Pets.java': `record Pet(String name) {} @RestController @RequestMapping(Paths.API + "/pets") class Pets {
        @GetMapping({"/{id:[0-9]+}"}) Pet one(@PathVariable long id, @RequestParam("v") String view) {}
        @RequestMapping(method = RequestMethod.PUT) void put(@RequestBody Pet pet) {} }`,
      'application.properties': 'server.servlet.context-path=/zoo',
    },
    ['GET /zoo/api/pets/{id} path:id query:v', 'PUT /zoo/api/pets json:name'],
  ],
  'gin and net/http': [
    {
      'go.mod': 'module example.com/m',
      'main.go': `package main\nimport ("net/http"; "github.com/gin-gonic/gin"; "example.com/m/users")\nfunc main() {\n r := gin.Default()\n users.New().Mount(r.Group("/api"))\n mux := http.NewServeMux()\n mux.HandleFunc("GET /files/{name...}", func(w http.ResponseWriter, r *http.Request) { r.URL.Query().Get("v") })\n http.Handle("/v2/", http.StripPrefix("/v2", mux))\n}`,
      'users/users.go':
        'package users\nimport "github.com/gin-gonic/gin"\nfunc (h *H) Mount(g *gin.RouterGroup) { g.POST("/users/:id", h.save) }\nfunc (h *H) save(c *gin.Context) {\n var u User\n c.ShouldBindJSON(&u)\n}\ntype H struct{}\ntype User struct { Name string `json:"name"` }\nfunc New() *H { return &H{} }\n',
    },
    ['GET /v2/files/{name} query:v', 'POST /api/users/{id} json:name'],
  ],
  PHP: [
    {
      'public/index.php': `<?php require __DIR__ . '/parts/head.php'; echo $_GET['q'];`,
      'public/parts/head.php': '<h1>Shop</h1>',
      'public/save.php': `<?php $note = $_POST['note']; ?><p>Saved</p>`,
      'cron.php': `<?php echo 'not served';`,
    },
    ['GET / query:q', 'GET /save.php form:note', 'POST /save.php form:note'],
  ],
  'an OpenAPI document': [
    {
      'api.yml':
        'openapi: 3.0.0\nservers: [{url: "https://a.example/v1"}]\npaths:\n  /pets/{name}:\n    get: {operationId: views.pets.show}\n    put: {operationId: missing.one}',
      'views/pets.py': 'def show(name):\n  return name\n',
    },
    ['GET /v1/pets/{name} path:name'],
  ],
};

test.each(Object.entries(FRAMEWORKS))(
  'the routes of %s come with their prefixes and inputs',
  async (_, [files, routes]) => {
    expect(await listRoutes(files)).toEqual(routes);
  },
);

test('every parameter syntax gives the same template', async () => {
  const parameterSyntaxes = [
    (n) => `:${n}`,
    (n) => `<int:${n}>`,
    (n) => `{${n}:[a-z]{2}}`,
    (n) => `[${n}]`,
    (n) => `:${n}(\\d+)`,
  ];
  const segment = fc.tuple(fc.stringMatching(/^[a-z]{1,8}$/), fc.option(fc.constantFrom(...parameterSyntaxes)));
  await fc.assert(
    fc.property(fc.array(segment), (segments) => {
      const routePath = segments.map(([name, formatParameter]) => `/${formatParameter?.(name) ?? name}`).join('');
      expect(normalizeRouteTemplate(routePath)).toBe(
        segments.map(([name, formatParameter]) => (formatParameter ? `/{${name}}` : `/${name}`)).join(''),
      );
    }),
    { seed: 6 },
  );
});

test('a change selects the endpoints that import it, and a file that none imports is unknown', async () => {
  const analysis = await analyseFiles({
    'app.js': `const app = require('express')(); app.use(require('./guard')); app.get('/a', require('./a')); app.get('/b', require('./b'));`,
    'guard.js': 'module.exports = (req, res, next) => next();',
    'a.js': `const shared = require('./shared'); module.exports = (req, res) => res.end();`,
    'b.js': 'module.exports = (req, res) => res.end();',
    'shared.js': `require('./deep');`,
    'deep.js': '',
    'unused.js': '',
  });
  const endpoints = ['/a', '/b', '/elsewhere'].map((path) => ({ method: 'GET', path }));
  const findAffected = (file) => findAffectedEndpoints(analysis, endpoints, [file]);
  const listAffectedPaths = (file) => findAffected(file).endpoints.map(({ path }) => path);
  expect(['deep.js', 'b.js', 'guard.js', 'app.js'].map(listAffectedPaths)).toEqual([
    ['/a'],
    ['/b'],
    ['/a', '/b'],
    ['/a', '/b'],
  ]);
  expect(findAffected('deep.js')).toMatchObject({ unknownFiles: [], unmapped: [{ path: '/elsewhere' }] });
  expect(['unused.js', 'views/a.html'].flatMap((file) => findAffected(file).unknownFiles)).toEqual([
    'unused.js',
    'views/a.html',
  ]);
});
