package org.apache.hadoop.hive.common.auth;

import java.net.InetSocketAddress;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportException;

/** Hive 2.3 has no bind option. First on the classpath, this class makes the metastore listen on loopback only. */
public class HiveAuthUtils {
    private static final int BACKLOG = 1024;

    public static TServerSocket getServerSocket(String ignoredHost, int port) throws TTransportException {
        return new TServerSocket(new TServerSocket.ServerSocketTransportArgs()
                .bindAddr(new InetSocketAddress("127.0.0.1", port))
                .backlog(BACKLOG));
    }
}
