<!-- The jars of ELKI, a peer in the speed benchmark. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>outlierbench</groupId>
  <artifactId>peers</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.github.elki-project</groupId>
      <artifactId>elki</artifactId>
      <version>0.8.0</version>
    </dependency>
    <!-- ELKI takes any recent version of this. -->
    <dependency>
      <groupId>it.unimi.dsi</groupId>
      <artifactId>fastutil</artifactId>
      <version>8.5.19</version>
    </dependency>
  </dependencies>
</project>
