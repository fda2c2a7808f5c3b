<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="http://www.google.com/schemas/sitemap-image/1.1">
  <url><loc>https://www.example.com/</loc></url>
  <url>
    <loc>https://www.example.com/notes/17?lang=en&amp;page=2</loc>
    <image:image><image:loc>https://www.example.com/17.png</image:loc></image:image>
  </url>
  <url><loc><![CDATA[https://www.example.com/notes/18]]></loc></url>
  <url><loc>https://blog.example.net/post</loc></url>
</urlset>
