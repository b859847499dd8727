#!/usr/bin/env bash
# Runs a command beside a new HDFS and YARN, and removes them when it ends.
# Needs Linux, Java 17, Maven and iproute2.
# Usage: hadoop.sh COMMAND [ARGUMENT...]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
[ $# -gt 0 ] || { echo "Usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }

if [ "$1" != --inside ]; then
    for program in java mvn ip unshare; do
        command -v $program > /dev/null || { echo "$program is missing." >&2; exit 1; }
    done
    home=$(mktemp -d -t outlierbench-hadoop-XXXXXX)
    trap 'rm -rf "$home"' EXIT
    mvn --batch-mode --quiet --file "$here/pom.xml" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$home/lib" -DmarkersDirectory="$home" >&2
    # MapReduce's own servers listen on every interface and ask for no password, so they get a
    # network that has only loopback. When the command ends, so do all processes that it sees.
    [ "$(id -u)" = 0 ] && as_root=() || as_root=(--map-root-user)
    unshare "${as_root[@]}" --net --uts --pid --kill-child --mount-proc "$0" --inside "$home" "$@"
    exit
fi

export HADOOP_HOME=$2
shift 2
export HADOOP_CONF_DIR=$HADOOP_HOME/etc HADOOP_LOG_DIR=$HADOOP_HOME/logs PATH=$HADOOP_HOME/bin:$PATH
export JAVA_HOME=${JAVA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v java)")")")}
unset YARN_CONF_DIR HADOOP_PREFIX HADOOP_INSTALL HADOOP_MAPRED_HOME HADOOP_USER_NAME
# HDFS will not start without folders for its status pages, which its jars lack.
mkdir -p "$HADOOP_HOME"/{bin,logs,etc/webapps/{hdfs,datanode,static}}
ip link set lo up
hostname localhost

# Most of these JVMs last for seconds, so they compile less than usual.
java_options="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData --add-opens=java.base/java.lang=ALL-UNNAMED"
class_path="$HADOOP_CONF_DIR:$HADOOP_HOME/lib/*"
# Maven has Hadoop's jars, but not its launcher.
cat > "$HADOOP_HOME/bin/hadoop" <<SH
#!/bin/sh
case \$1 in
    fs) class=org.apache.hadoop.fs.FsShell ;;
    jar) class=org.apache.hadoop.util.RunJar ;;
    job) class=org.apache.hadoop.mapred.JobClient ;;
    version) class=org.apache.hadoop.util.VersionInfo ;;
    *) class=\$1 ;;
esac
shift
exec "$JAVA_HOME/bin/java" -Xmx1g $java_options -Djava.io.tmpdir="$HADOOP_HOME" -cp "$class_path" "\$class" "\$@"
SH
chmod +x "$HADOOP_HOME/bin/hadoop"

configure() {
    {
        echo "<configuration>"
        while read -r name value; do
            echo "<property><name>$name</name><value>$value</value></property>"
        done
        echo "</configuration>"
    } > "$HADOOP_CONF_DIR/$1-site.xml"
}
configure core <<CONF
fs.defaultFS hdfs://localhost:8020
hadoop.tmp.dir $HADOOP_HOME/data
CONF
configure hdfs <<CONF
dfs.replication 1
CONF
configure yarn <<CONF
yarn.resourcemanager.hostname localhost
yarn.resourcemanager.nodemanagers.heartbeat-interval-ms 100
yarn.nodemanager.hostname localhost
yarn.nodemanager.aux-services mapreduce_shuffle
yarn.nodemanager.resource.memory-mb 10240
yarn.nodemanager.vmem-check-enabled false
yarn.nodemanager.log-dirs $HADOOP_LOG_DIR/userlogs
yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage 99
yarn.scheduler.minimum-allocation-mb 256
yarn.scheduler.capacity.maximum-am-resource-percent 0.5
yarn.scheduler.capacity.root.queues default
yarn.scheduler.capacity.root.default.capacity 100
yarn.application.classpath $HADOOP_CONF_DIR
CONF
configure mapred <<CONF
mapreduce.framework.name yarn
mapreduce.application.classpath $HADOOP_HOME/lib/*
mapreduce.jobhistory.address localhost:10020
mapreduce.admin.map.child.java.opts $java_options
mapreduce.admin.reduce.child.java.opts $java_options
mapreduce.client.completion.pollinterval 200
mapreduce.client.progressmonitor.pollinterval 200
yarn.app.mapreduce.am.admin-command-opts $java_options
yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms 100
CONF
echo "<configuration/>" > "$HADOOP_CONF_DIR/capacity-scheduler.xml"
cat > "$HADOOP_CONF_DIR/log4j.properties" <<'CONF'
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
CONF

# Starts a server, and waits until its log has the given words.
start() {
    local log=$HADOOP_LOG_DIR/${1##*.}.log
    # As on a real cluster, containers inherit nothing from the user's shell.
    env -i PATH=/usr/bin:/bin JAVA_HOME="$JAVA_HOME" HADOOP_HOME="$HADOOP_HOME" \
        setsid "$HADOOP_HOME/bin/hadoop" "org.apache.hadoop.$1" < /dev/null > "$log" 2>&1 &
    for _ in $(seq 600); do
        grep -qs "$2" "$log" && return
        kill -0 $! 2> /dev/null || break
        sleep 0.2
    done
    tail -n 30 "$log" | cut -c 1-200 >&2
    echo "Hadoop's ${1##*.} did not start." >&2
    exit 1
}
hadoop org.apache.hadoop.hdfs.server.namenode.NameNode -format > "$HADOOP_LOG_DIR/format.log" 2>&1
start hdfs.server.namenode.NameNode "NameNode RPC up"
start hdfs.server.datanode.DataNode "Successfully sent block report"
start yarn.server.resourcemanager.ResourceManager "Transitioned to active state"
start yarn.server.nodemanager.NodeManager "Registered with ResourceManager"
hadoop fs -mkdir -p /tmp /user/root
hadoop fs -chmod 1777 /tmp
start mapreduce.v2.hs.JobHistoryServer "Instantiated HistoryClientService"
echo "HDFS is at hdfs://localhost:8020, and YARN is ready." >&2
"$@"
