<!-- The jars of an Elasticsearch node. scripts/install-servers sets the two properties. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>esqlake</groupId>
  <artifactId>elasticsearch-node</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.elasticsearch</groupId>
      <artifactId>elasticsearch</artifactId>
      <version>${server}</version>
    </dependency>
    <dependency>
      <groupId>org.elasticsearch.plugin</groupId>
      <artifactId>${transport}</artifactId>
      <version>${server}</version>
    </dependency>
  </dependencies>
</project>
