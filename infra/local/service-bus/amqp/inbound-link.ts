import type { Delivery, Message, Receiver, Sender } from 'rhea';
import { parseAddress, type Broker } from './broker.ts';
import { MAX_MESSAGE_BYTES, readTransfer } from './messages.ts';
import { Refusal, unknownEntity } from './refusal.ts';
import { answerManagementRequest, answerTokenRequest } from './requests.ts';
import { confirm, refuse, setAttachFields } from './rhea-internals.ts';

export const TOKEN_ADDRESS = '$cbs';

interface Transfer {
  message: Message;
  delivery: Delivery;
}

/** Serves a link on which the client sends: messages for the queue, or requests. */
export function serveInboundLink(broker: Broker, link: Receiver): void {
  const path = link.target.address;
  const address = parseAddress(path, broker.queueName);
  let onTransfer: (transfer: Transfer) => void;
  if (path === TOKEN_ADDRESS) {
    onTransfer = (transfer) => respond(transfer, answerTokenRequest(broker, transfer.message));
  } else if (address?.management) {
    onTransfer = delayed(broker, (transfer) => {
      respond(transfer, answerManagementRequest(broker, address, transfer.message));
    });
  } else if (address?.entity === 'queue') {
    onTransfer = delayed(broker, (transfer) => enqueue(broker, transfer));
  } else {
    const refusal = address ? new Refusal('notAllowed', `Cannot send to '${path}'.`) : unknownEntity(path);
    link.close(refusal.toAmqp());
    return;
  }
  link.set_target({ address: path });
  setAttachFields(link, { max_message_size: MAX_MESSAGE_BYTES });
  link.on('message', onTransfer);
}

function delayed(broker: Broker, handle: (transfer: Transfer) => void): (transfer: Transfer) => void {
  return (transfer) => {
    broker.delay.run(() => {
      if (transfer.delivery.link.is_open()) handle(transfer);
    });
  };
}

function enqueue(broker: Broker, { message, delivery }: Transfer): void {
  try {
    broker.submit(readTransfer(message, delivery.format));
    confirm(delivery);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refuse(delivery, error);
  }
}

/** The SDK opens the reply link in the same AMQP session, and names it or its target in `reply_to`. */
function respond({ message, delivery }: Transfer, response: Message): void {
  confirm(delivery);
  delivery.link.session
    .find_sender((link: Sender) => link.name === message.reply_to || link.target.address === message.reply_to)
    ?.send(response);
}
