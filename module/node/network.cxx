#include "node/network.h"

#include "support/failure.h"

#include <dcmtk/dcmdata/dcostrma.h>
#include <dcmtk/dcmnet/dcmtrans.h>
#include <dcmtk/dcmnet/scu.h>
#include <dcmtk/dcmtls/tlslayer.h>
#include <openssl/ssl.h>

#include <memory>
#include <mutex>
#include <unistd.h>

namespace {

/* The first that a sender offers is taken, so none is made to compress with loss. */
const char *transfer_syntaxes[] = {
    UID_LittleEndianExplicitTransferSyntax, UID_LittleEndianImplicitTransferSyntax,
    UID_BigEndianExplicitTransferSyntax,    UID_JPEGLSLosslessTransferSyntax,
    UID_JPEGProcess14SV1TransferSyntax,     UID_JPEGProcess14TransferSyntax,
    UID_JPEG2000LosslessOnlyTransferSyntax, UID_RLELosslessTransferSyntax,
    UID_JPEGLSLossyTransferSyntax,          UID_JPEG2000TransferSyntax,
    UID_JPEGProcess2_4TransferSyntax,       UID_JPEGProcess1TransferSyntax};

bool check(const OFCondition &status, const char *subject, GError **error) {
    g_autofree char *cause = g_strdelimit(g_strdup(status.text()), "\n", ' ');
    return status.good() || FAIL(error, "%s: %s", subject, cause);
}

std::unique_ptr<DcmTLSTransportLayer> open_tls(const tls_files *files, T_ASC_NetworkRole role,
                                               GError **error) {
    auto layer = std::make_unique<DcmTLSTransportLayer>(role, nullptr, OFFalse);
    layer->setPrivateKeyPasswd(""); /* or OpenSSL would ask at the terminal */
    layer->setCertificateVerification(DCV_requireCertificate);
    const bool is_open =
        check(layer->setTLSProfile(TSP_Profile_BCP195_ND), "TLS", error) &&
        check(layer->activateCipherSuites(), "TLS", error) &&
        check(layer->setCertificateFile(files->certificate, DCF_Filetype_PEM), files->certificate,
              error) &&
        check(layer->setPrivateKeyFile(files->key, DCF_Filetype_PEM), files->key, error) &&
        check(layer->addTrustedCertificateFile(files->trusted, DCF_Filetype_PEM), files->trusted,
              error) &&
        (layer->checkPrivateKeyMatchesCertificate() ||
         FAIL(error, "%s: is not the key of %s", files->key, files->certificate));
    if (!is_open)
        return nullptr;
    SSL_CTX_set_min_proto_version(layer->getNativeHandle(), TLS1_2_VERSION);
    SSL_CTX_set_security_level(layer->getNativeHandle(), 2); /* DCMTK lowers it to 0 */
    return layer;
}

/* DCMTK itself listens only on every address at once. It takes a connected socket instead, but
 * through a global. That is free again when it asks for the connection, before any wait. */
class socket_handover : public DcmTransportLayer {
  public:
    socket_handover(int socket, DcmTransportLayer *tls) : turn(global), secure(tls) {
        dcmExternalSocketHandle.set(socket);
    }
    DcmTransportConnection *createConnection(DcmNativeSocketType socket, OFBool) override {
        turn.unlock();
        return secure ? secure->createConnection(dup(socket), OFTrue)
                      : DcmTransportLayer::createConnection(dup(socket), OFFalse);
    }

  private:
    static inline std::mutex global;
    std::unique_lock<std::mutex> turn;
    DcmTransportLayer *secure;
};

/* It never fails: after a failed write DCMTK may wait for data that it has already read. */
class sink_consumer : public DcmConsumer {
  public:
    sink_consumer(byte_sink *to, void *with) : sink(to), user(with) {}
    OFBool good() const override {
        return OFTrue;
    }
    OFCondition status() const override {
        return EC_Normal;
    }
    OFBool isFlushed() const override {
        return OFTrue;
    }
    offile_off_t avail() const override {
        return G_MAXINT;
    }
    void flush() override {}
    offile_off_t write(const void *bytes, offile_off_t count) override {
        sink(user, bytes, count);
        return count;
    }

  private:
    byte_sink *sink;
    void *user;
};

struct sink_stream : DcmOutputStream {
    explicit sink_stream(DcmConsumer *consumer) : DcmOutputStream(consumer) {}
};

struct store_client : DcmSCU {
    using DcmSCU::useSecureConnection;
};

} // namespace

struct association {
    std::unique_ptr<DcmTLSTransportLayer> tls;
    T_ASC_Network *network = nullptr;
    T_ASC_Association *state = nullptr;
    T_ASC_PresentationContextID context = 0;
    T_DIMSE_Message request{};
};

void network_start(void) {
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    OFStandard::initializeNetwork();
    DcmTLSTransportLayer::initializeOpenSSL();
    dcmDisableGethostbyaddr.set(OFTrue);
    dcmSocketSendTimeout.set(SILENT_SECONDS);
    dcmSocketReceiveTimeout.set(SILENT_SECONDS);
    g_setenv("TCP_NODELAY", "1", TRUE); /* DCMTK's switch; without it each answer waits 40 ms */
}

bool tls_check(const tls_files *tls, GError **error) {
    return open_tls(tls, NET_ACCEPTOR, error) != nullptr;
}

association *association_receive(int socket, const tls_files *tls, GError **error) {
    auto secure = tls ? open_tls(tls, NET_ACCEPTOR, error) : nullptr;
    if (tls && !secure)
        return nullptr;
    auto *link = new association{std::move(secure)};
    socket_handover handover(socket, link->tls.get());
    OFCondition status = ASC_initializeNetwork(NET_ACCEPTOR, 0, CONNECT_SECONDS, &link->network);
    if (status.good())
        status = ASC_setTransportLayer(link->network, &handover, false);
    if (status.good())
        status = ASC_receiveAssociation(link->network, &link->state, ASC_MAXIMUMPDUSIZE, nullptr,
                                        nullptr, tls != nullptr);
    if (check(status, "no association", error))
        return link;
    association_close(link);
    return nullptr;
}

void association_close(association *link) {
    if (link->state && link->state->DULassociation)
        ASC_dropSCPAssociation(link->state, 1); /* the caller should hang up first */
    ASC_destroyAssociation(&link->state);
    ASC_dropNetwork(&link->network);
    delete link;
}

char *association_calling_title(const association *link) {
    return g_strstrip(g_strdup(link->state->params->DULparams.callingAPTitle));
}

char *association_called_title(const association *link) {
    return g_strstrip(g_strdup(link->state->params->DULparams.calledAPTitle));
}

void association_reject(association *link, rejection reason) {
    static const T_ASC_RejectParameters answers[] = {
        {ASC_RESULT_REJECTEDPERMANENT, ASC_SOURCE_SERVICEUSER,
         ASC_REASON_SU_CALLINGAETITLENOTRECOGNIZED},
        {ASC_RESULT_REJECTEDPERMANENT, ASC_SOURCE_SERVICEUSER,
         ASC_REASON_SU_CALLEDAETITLENOTRECOGNIZED},
        {ASC_RESULT_REJECTEDTRANSIENT, ASC_SOURCE_SERVICEPROVIDER_PRESENTATION_RELATED,
         ASC_REASON_SP_PRES_LOCALLIMITEXCEEDED}};
    ASC_rejectAssociation(link->state, &answers[reason]);
}

bool association_accept(association *link) {
    OFVector<const char *> classes(1, UID_VerificationSOPClass);
    for (int n = 0; n < numberOfDcmAllStorageSOPClassUIDs; n++)
        classes.push_back(dcmAllStorageSOPClassUIDs[n]);
    return ASC_acceptContextsWithPreferredTransferSyntaxes(
               link->state->params, &classes[0], static_cast<int>(classes.size()),
               transfer_syntaxes, G_N_ELEMENTS(transfer_syntaxes))
               .good() &&
           ASC_acknowledgeAssociation(link->state).good();
}

next_event association_next(association *link) {
    OFCondition status;
    while (status.good()) {
        status = DIMSE_receiveCommand(link->state, DIMSE_NONBLOCKING, SILENT_SECONDS,
                                      &link->context, &link->request, nullptr);
        if (status.bad() || link->request.CommandField != DIMSE_C_ECHO_RQ)
            break;
        status = DIMSE_sendEchoResponse(link->state, link->context, &link->request.msg.CEchoRQ,
                                        STATUS_Success, nullptr);
    }
    if (status.good() && link->request.CommandField == DIMSE_C_STORE_RQ)
        return NEXT_INSTANCE;
    if (status == DUL_PEERREQUESTEDRELEASE) {
        ASC_acknowledgeRelease(link->state);
        return NEXT_RELEASE;
    }
    if (status != DUL_PEERABORTEDASSOCIATION)
        ASC_abortAssociation(link->state);
    return NEXT_BREAK;
}

bool association_read_instance(association *link, byte_sink *sink, void *user) {
    T_ASC_PresentationContext agreed;
    if (ASC_findAcceptedPresentationContext(link->state->params, link->context, &agreed).bad())
        return false;
    DcmMetaInfo header;
    header.putAndInsertUint32(DCM_FileMetaInformationGroupLength, 0);
    header.putAndInsertString(DCM_TransferSyntaxUID, agreed.acceptedTransferSyntax);
    header.computeGroupLengthAndPadding(EGL_withGL, EPD_noChange, EXS_LittleEndianExplicit);
    sink_consumer consumer(sink, user);
    sink_stream stream(&consumer);
    header.transferInit();
    header.write(stream, EXS_LittleEndianExplicit, EET_ExplicitLength, nullptr);
    header.transferEnd();
    T_ASC_PresentationContextID used;
    return DIMSE_receiveDataSetInFile(link->state, DIMSE_NONBLOCKING, SILENT_SECONDS, &used,
                                      &stream, nullptr, nullptr)
               .good() &&
           used == link->context;
}

bool association_answer(association *link, uint16_t status, const char *comment) {
    T_DIMSE_C_StoreRSP answer{};
    answer.DimseStatus = status;
    DcmDataset detail;
    detail.putAndInsertString(DCM_ErrorComment, comment);
    return DIMSE_sendStoreResponse(link->state, link->context, &link->request.msg.CStoreRQ, &answer,
                                   comment ? &detail : nullptr)
        .good();
}

send_result network_send(const char *own_title, const dicom_peer *peer, const char *path,
                         void (*on_stored)(void *user), void *user, GError **error) {
    DcmFileFormat file;
    if (!check(file.loadFile(path), "the spool's copy cannot be read", error))
        return SEND_REFUSED;
    std::unique_ptr<DcmTLSTransportLayer> tls;
    if (peer->tls && !(tls = open_tls(peer->tls, NET_REQUESTOR, error)))
        return SEND_UNREACHABLE;
    if (tls) {
        X509_VERIFY_PARAM *wanted = SSL_CTX_get0_param(tls->getNativeHandle());
        if (!X509_VERIFY_PARAM_set1_ip_asc(wanted, peer->host))
            X509_VERIFY_PARAM_set1_host(wanted, peer->host, 0);
    }
    store_client client;
    client.setAETitle(own_title);
    client.setPeerAETitle(peer->title);
    client.setPeerHostName(peer->host);
    client.setPeerPort(static_cast<Uint16>(peer->port));
    client.setConnectionTimeout(CONNECT_SECONDS);
    client.setACSETimeout(SILENT_SECONDS);
    client.setDIMSEBlockingMode(DIMSE_NONBLOCKING);
    client.setDIMSETimeout(SILENT_SECONDS);
    /* A set is stored as implicit if a contour is too long for the other syntax. */
    OFList<OFString> syntaxes;
    if (file.getDataset()->getOriginalXfer() == EXS_LittleEndianExplicit)
        syntaxes.push_back(UID_LittleEndianExplicitTransferSyntax);
    syntaxes.push_back(UID_LittleEndianImplicitTransferSyntax);
    client.addPresentationContext(UID_RTStructureSetStorage, syntaxes);
    OFCondition status = client.initNetwork();
    if (status.good() && tls)
        status = client.useSecureConnection(tls.get());
    if (!check(status.good() ? client.negotiateAssociation() : status, "no association", error))
        return SEND_UNREACHABLE;
    Uint16 answer = 0;
    const T_ASC_PresentationContextID only_context = 1;
    if (!check(client.sendSTORERequest(only_context, "", file.getDataset(), answer), "no answer",
               error))
        return SEND_REFUSED;
    const bool is_stored = answer == STATUS_Success || DICOM_WARNING_STATUS(answer);
    if (is_stored)
        on_stored(user);
    client.releaseAssociation();
    return is_stored || FAIL(error, "it answered with status %04X", answer) ? SEND_DONE
                                                                            : SEND_REFUSED;
}
