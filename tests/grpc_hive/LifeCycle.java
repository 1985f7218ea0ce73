import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.StatusRuntimeException;
import org.apache.hadoop.hive.metastore.grpc.GrpcHiveMetastoreGrpc;
import org.apache.hadoop.hive.metastore.grpc.HiveMetastore.*;

/** With Hive's own generated classes: creates each database named, works in it and drops it. Prints what it reads. */
public class LifeCycle {
    public static void main(String[] arguments) {
        ManagedChannel channel = ManagedChannelBuilder.forTarget(arguments[0]).usePlaintext().build();
        var hive = GrpcHiveMetastoreGrpc.newBlockingStub(channel);
        for (int i = 1; i < arguments.length; i++) {
            live(hive, arguments[i]);
        }
        channel.shutdownNow();
    }

    static void live(GrpcHiveMetastoreGrpc.GrpcHiveMetastoreBlockingStub hive, String db) {
        hive.createDatabase(Database.newBuilder().setName(db).setDescription("made").build());
        var named = GetDatabaseReqRequest.newBuilder().setName(db).build();
        show(db, hive.getDatabaseReq(named).getDescription());

        var storage = StorageDescriptor.newBuilder()
                .addCols(FieldSchema.newBuilder().setName("id").setType("int"))
                .addSorCols(Order.newBuilder().setCol("id").setOrder(1))
                .setSerdeInfo(SerDeInfo.newBuilder()
                        .setSerializationLib("org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"));
        var table = Table.newBuilder().setDbName(db).setTableName("t").setTableType("MANAGED_TABLE").setSd(storage)
                .addPartitionKeys(FieldSchema.newBuilder().setName("day").setType("string"));
        hive.createTableReq(CreateTableReqRequest.newBuilder().setTable(table).build());
        var wanted = GetTableReqRequest.newBuilder().setDbName(db).setTblName("t").build();
        var changed = hive.getTableReq(wanted).getTable().toBuilder().putParameters("state", "altered");
        hive.alterTableReq(AlterTableReqRequest.newBuilder().setDbName(db).setTableName("t").setTable(changed).build());
        Table read = hive.getTableReq(wanted).getTable();
        show(db, read.getParametersOrThrow("state") + " " + read.getSd().getSorCols(0).getCol());

        var adding = AddPartitionsReqRequest.newBuilder().setDbName(db).setTblName("t");
        for (String day : new String[] {"a", "b", "c"}) {
            adding.addParts(Partition.newBuilder().setDbName(db).setTableName("t").addValues(day).setSd(storage));
        }
        hive.addPartitionsReq(adding.build());
        var one = GetPartitionReqRequest.newBuilder().setDbName(db).setTblName("t").addPartVals("a").build();
        var moved = hive.getPartitionReq(one).getPartition().toBuilder().setValues(0, "z");
        hive.renamePartitionReq(RenamePartitionReqRequest.newBuilder()
                .setDbName(db).setTableName("t").addPartVals("a").setNewPart(moved).build());
        hive.dropPartition(DropPartitionRequest.newBuilder().setDbName(db).setTblName("t").addPartVals("b").build());
        var all = hive.getPartitionsReq(GetPartitionsReqRequest.newBuilder().setDbName(db).setTblName("t").build());
        show(db, all.getPartitionsList().stream().map(partition -> partition.getValues(0)).sorted().toList());

        hive.dropTable(DropTableRequest.newBuilder().setDbname(db).setName("t").setDeleteData(true).build());
        hive.dropDatabaseReq(DropDatabaseReqRequest.newBuilder().setName(db).setDeleteData(true).build());
        try {
            hive.getDatabaseReq(named);
        } catch (StatusRuntimeException gone) {
            show(db, gone.getStatus().getCode());
        }
    }

    static void show(String db, Object value) {
        System.out.println(db + ": " + value);
    }
}
